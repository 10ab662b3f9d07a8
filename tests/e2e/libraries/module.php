<?php

// The PHP module of test_libraries.py, which says what it must do.

require __DIR__ . '/etl.php';

$text = function (string $record): Generator {
    if ($record === 'print') {
        echo "a stray print\n";
        trigger_error('a stray warning', E_USER_WARNING);
    }
    if ($record === 'slow') {
        usleep(150000);
    }
    if ($record !== 'none') {
        yield $record === 'newline' ? "a\nb" : $record;
    }
    if ($record === 'twice') {
        yield $record;
    }
    if ($record === 'fail') {
        throw new RuntimeException('it went wrong');
    }
    if ($record === 'later') {
        throw new Etl\Retry('not now');
    }
};

$store = function (array $records): void {
    if (in_array('fail', $records, true)) {
        throw new RuntimeException('it went wrong');
    }
    if (in_array('reject', $records, true)) {
        throw new Etl\Reject('no good');
    }
    echo "a stray print\n";
    file_put_contents('stored.txt', implode("\n", $records) . "\n--\n", FILE_APPEND);
};

$rich = function (object $record, Etl\Context $context): Generator {
    if ($record->do === 'reject') {
        yield $record;
        throw new Etl\Reject('no good');
    }
    if ($record->do === 'retry' && !file_exists('retried')) {
        touch('retried');
        throw new Etl\Retry('not now', after: '10ms');
    }
    for ($i = 0; $record->do === 'alive' && $i < 25; $i++) {
        usleep(200000);
        $context->alive();
    }
    if ($record->do === 'count') {
        $record->count = ++$context->state;
    }
    if ($record->do === 'forget') {
        $context->state = null;
    }
    if ($record->do === 'tell') {
        $record->told = [$context->key, $context->upstream, $context->attempt, (bool) $context->id];
    }
    yield $record->do === 'route' ? new Etl\Output($record, key: 7, to: 'side') : $record;
};

echo getenv('ETL_STAGE') ? "starting\n" : '';
match (getenv('MODE')) {
    'sink' => Etl\sink($store, text: true),
    'text' => Etl\processor($text, text: true),
    'rich' => Etl\processor($rich),
    'echo' => Etl\processor(fn ($record) => $record),
};
