<?php

/**
 * Turns a function into an etlctl module. Copy this file beside yours; see etl-module(7).
 *
 *     require __DIR__ . '/etl.php';
 *
 *     Etl\processor(fn ($record) => ['id' => $record->id, 'length' => strlen($record->title)]);
 *
 * Outside etlctl, the module reads the files that it is given, or stdin, and prints plain lines.
 */

// The library is one file, so that it can be copied.
// phpcs:disable PSR1.Classes.ClassDeclaration.MultipleClasses, PSR1.Files.SideEffects

declare(strict_types=1);

namespace Etl;

/**
 * Calls $function($record, $context) for each record, to the end. The function returns one output,
 * or null for none, or yields any number. Records are decoded JSON, whose objects are stdClass so
 * that {} stays apart from []; or with $text strings.
 */
function processor(callable $function, bool $text = false): void
{
    (new Module($function, $text))->serve('processor');
}

/** Calls $function($records, $contexts) for each batch, which counts as stored when it returns. */
function sink(callable $function, bool $text = false): void
{
    (new Module($function, $text))->serve('sink');
}

/** Throw it for a record that will never work, to make a dead letter of it. */
class Reject extends \Exception
{
}

/** Throw it for trouble that will pass. $after is a duration, such as "30s". */
class Retry extends \Exception
{
    public function __construct(string $why, public ?string $after = null)
    {
        parent::__construct($why);
    }
}

/** A record with a key of its own, or for a named output. Needs `protocol: json`. */
final class Output
{
    public function __construct(
        public mixed $value,
        public string|int|null $key = null,
        public ?string $to = null,
    ) {
    }
}

/** What `protocol: json` tells of a record. Change $state to store it; null deletes it. */
final class Context
{
    public ?string $id;
    public ?string $key;
    public ?string $upstream;
    public int $attempt;
    public mixed $state;

    public function __construct(?object $message = null)
    {
        $this->id = $message->id ?? null;
        $this->key = $message->key ?? null;
        $this->upstream = $message->from ?? null;
        $this->attempt = $message->attempt ?? 1;
        $this->state = $message->state ?? null;
    }

    /** Restarts the record's timeout. */
    public function alive(): void
    {
        if ($this->id !== null) {
            Module::write(Module::encode(['id' => $this->id, 'alive' => true]) . "\n");
        }
    }
}

/** @internal */
final class Module
{
    private const HOLD_NANOSECONDS = 50_000_000;
    // Exit statuses that blame no record.
    private const TRY_LATER = 75;
    private const CANNOT_RUN = 126;

    private \Closure $function;
    private string $protocol;
    private bool $alone;
    private string $eom = "\n";
    private string $eop = '';
    /** Complete answers that have yet to be written. */
    private string $held = '';
    private int|float $due = 0;

    public function __construct(callable $function, private bool $text)
    {
        $this->function = \Closure::fromCallable($function);
        $this->protocol = (string) getenv('ETL_PROTOCOL');
        $this->alone = self::isAlone();
        if ($this->protocol === 'stream') {
            $this->eom = hex2bin(getenv('ETL_EOM') === false ? '0a' : getenv('ETL_EOM'));
            $this->eop = hex2bin(getenv('ETL_EOP') ?: '00');
        }
    }

    public static function isAlone(): bool
    {
        return in_array(getenv('ETL_PROTOCOL'), [false, '', 'source'], true);
    }

    public static function divertPrints(): void
    {
        ini_set('display_errors', ini_get('log_errors') && !ini_get('error_log') ? '0' : 'stderr');
        ob_start(function (string $printed): string {
            fwrite(STDERR, $printed);
            return '';
        }, 1);
    }

    public static function write(string $data): void
    {
        if (fwrite(STDOUT, $data) !== strlen($data)) {
            self::quit(self::TRY_LATER, 'cannot write to stdout');
        }
    }

    public static function encode(mixed $value): string
    {
        return json_encode($value, JSON_THROW_ON_ERROR | JSON_UNESCAPED_SLASHES
            | JSON_UNESCAPED_UNICODE | JSON_PRESERVE_ZERO_FRACTION, 2048);
    }

    public function serve(string $role): void
    {
        if (!$this->alone && !in_array($this->protocol, ['stream', 'line', 'json', 'pipe'], true)) {
            self::refuse("this library does not speak '$this->protocol'; use 'protocol: stream'");
        }
        if (!$this->alone && (getenv('ETL_ROLE') ?: $role) !== $role) {
            self::refuse("the module is a $role, but its stage is not; move it to '{$role}s:'");
        }
        if ($this->alone) {
            self::divertPrints();
        }
        register_shutdown_function(fn () => $this->flush());
        try {
            $role === 'sink' ? $this->storeAll() : $this->processAll();
            $this->flush();
        } catch (Reject $error) {
            self::quit(1, "rejected: {$error->getMessage()}");
        } catch (Retry $error) {
            self::quit(self::TRY_LATER, "to be tried again: {$error->getMessage()}");
        }
    }

    private static function quit(int $status, string $why): void
    {
        fwrite(STDERR, "etl: $why\n");
        exit($status);
    }

    private static function refuse(string $why): void
    {
        self::quit(self::CANNOT_RUN, $why);
    }

    private static function decode(string $json): mixed
    {
        return json_decode($json, false, 2048, JSON_THROW_ON_ERROR | JSON_BIGINT_AS_STRING);
    }

    private function flush(): void
    {
        [$data, $this->held] = [$this->held, ''];
        self::write($data);
        $this->due = hrtime(true) + self::HOLD_NANOSECONDS;
    }

    /** Yields the pieces that have arrived; with $whole, only once none is half read. */
    private function read(string $marker, bool $whole): \Generator
    {
        foreach (($this->alone ? array_slice($_SERVER['argv'], 1) : []) ?: [null] as $name) {
            $file = ($name === null ? STDIN : fopen($name, 'rb')) ?: exit(1);
            stream_set_read_buffer($file, 0);
            for ($data = ''; ($chunk = (string) fread($file, 1 << 18)) !== '';) {
                $unsearched = max(strlen($data) - strlen($marker), 0);
                $data .= $chunk;
                $ready = $whole && !$this->alone
                    ? str_ends_with($data, $marker)
                    : strpos($data, $marker, $unsearched) !== false;
                if ($ready) {
                    $pieces = explode($marker, $data);
                    $data = array_pop($pieces);
                    $this->due = hrtime(true) + self::HOLD_NANOSECONDS;
                    yield $this->alone ? array_values(array_diff($pieces, [''])) : $pieces;
                    $this->flush();
                }
            }
            if ($this->alone && $data !== '') {
                yield [$data];
            }
        }
    }

    private function parse(string $piece): mixed
    {
        try {
            return $this->text ? $piece : self::decode($piece);
        } catch (\JsonException $error) {
            throw new Reject("the record is not JSON: {$error->getMessage()}");
        }
    }

    private function recordOf(object $message, string $line): mixed
    {
        if (!property_exists($message, 'value')) {
            return $this->parse($message->text ?? base64_decode($message->base64));
        }
        if (!$this->text) {
            return $message->value;
        }
        // Text that happens to be JSON must keep its spelling. Only the state can come after it.
        $rest = substr(explode(',"value":', $line, 2)[1], 0, -1);
        $end = 0;
        while (property_exists($message, 'state') && $end = strpos($rest, ',"state":', $end + 1)) {
            json_decode(substr($rest, 0, $end), true, 2048);
            if (json_last_error() === JSON_ERROR_NONE) {
                return substr($rest, 0, $end);
            }
        }
        return $rest;
    }

    /** Each output is turned into text at once, as a generator may go on to change it. */
    private function call(mixed $record, Context $context): array
    {
        $result = ($this->function)($record, $context);
        $out = [];
        $items = $result instanceof \Generator ? $result : ($result === null ? [] : [$result]);
        foreach ($items as $item) {
            $item = $item instanceof Output ? clone $item : new Output($item);
            $item->value = $this->text ? $item->value : self::encode($item->value);
            if (!is_string($item->value)) {
                throw new \TypeError('an output must be a string, not ' . gettype($item->value));
            }
            $out[] = $item;
        }
        return $out;
    }

    private function refuseState(Context $context): void
    {
        if (!$this->alone && $context->state !== null) {
            self::refuse("state needs 'protocol: json' and 'state: true' on the stage");
        }
    }

    private static function refusal(object $message, Reject|Retry $error): string
    {
        $why = $error->getMessage() ?: get_class($error);
        $says = $error instanceof Retry
            ? ['retry' => $why, 'after' => $error->after]
            : ['reject' => $why];
        return json_encode(['id' => $message->id] + $says, JSON_INVALID_UTF8_SUBSTITUTE) . "\n";
    }

    private static function answer(object $message, Context $context, array $outputs): string
    {
        $answer = ['id' => $message->id, 'out' => []];
        foreach ($outputs as $o) {
            $answer['out'][] = ['to' => $o->to] + ($o->key === null ? [] : ['key' => "$o->key"])
                + (preg_match('//u', $o->value)
                    ? ['text' => $o->value]
                    : ['base64' => base64_encode($o->value)]);
        }
        if (property_exists($message, 'state') || $context->state !== null) {
            $answer['state'] = $context->state;
        }
        return self::encode($answer) . "\n";
    }

    private function answerJson(string $line): string
    {
        $context = new Context($message = self::decode($line));
        try {
            $outputs = $this->call($this->recordOf($message, $line), $context);
            return self::answer($message, $context, $outputs);
        } catch (Reject | Retry $error) {
            return self::refusal($message, $error);
        }
    }

    private function answerBare(string $piece, Context $context): string
    {
        $frames = [];
        foreach ($this->call($this->parse($piece), $context) as $output) {
            if (!$this->alone && ($output->key !== null || $output->to !== null)) {
                self::refuse("keys and named outputs need 'protocol: json' on the stage");
            }
            $frames[] = $data = $output->value . $this->eom;
            $torn = strpos($data, $this->eom) !== strlen($output->value)
                || ($this->eop !== '' && str_contains($data, $this->eop));
            if ($torn && !$this->alone) {
                self::quit(1, "an output holds a marker of the protocol; use 'protocol: json'");
            }
        }
        $this->refuseState($context);
        if ($this->protocol === 'line' && count($frames) > 1) {
            self::refuse("'protocol: line' allows one output a record; remove it");
        }
        return $this->protocol === 'line' ? $frames[0] ?? "\n" : implode($frames) . $this->eop;
    }

    private function processAll(): void
    {
        $context = new Context();
        foreach ($this->read($this->eom, false) as $pieces) {
            foreach ($pieces as $piece) {
                $this->held .= $this->protocol === 'json'
                    ? $this->answerJson($piece)
                    : $this->answerBare($piece, $context);
                if (hrtime(true) > $this->due) {
                    $this->flush();
                }
            }
        }
    }

    private function storeJson(array $lines): void
    {
        $messages = array_map(fn ($line) => self::decode($line), $lines);
        $contexts = array_map(fn ($message) => new Context($message), $messages);
        try {
            ($this->function)(array_map([$this, 'recordOf'], $messages, $lines), $contexts);
            $answers = array_map(fn ($m, $c) => self::answer($m, $c, []), $messages, $contexts);
        } catch (Reject | Retry $error) {
            if ($error instanceof Reject && count($lines) > 1) {
                array_map([$this, 'storeJson'], array_chunk($lines, intdiv(count($lines) + 1, 2)));
                return;
            }
            $answers = array_map(fn ($message) => self::refusal($message, $error), $messages);
        }
        self::write(implode($answers));
    }

    private function storeAll(): void
    {
        if ($this->eom === '') {
            self::refuse("records cannot be told apart with an empty 'eom'; remove it");
        }
        if ((new \ReflectionFunction($this->function))->isGenerator()) {
            self::refuse('a sink has no outputs, so its function cannot yield');
        }
        $stream = $this->protocol === 'stream';
        foreach ($this->read($stream ? "\0\n" : "\n", true) as $pieces) {
            if ($this->protocol === 'json') {
                $this->storeJson($pieces);
            } elseif ($batch = $stream ? explode($this->eom, $pieces[0], -1) : $pieces) {
                $contexts = array_map(fn () => new Context(), $batch);
                ($this->function)(array_map([$this, 'parse'], $batch), $contexts);
                array_map([$this, 'refuseState'], $contexts);
                $lines = $this->protocol === 'line' ? count($batch) : 0;
                self::write($stream ? "\x06" : str_repeat("\n", $lines));
            }
        }
    }
}

// Now, for the sake of what the module prints while it starts.
if (!Module::isAlone()) {
    Module::divertPrints();
}
