#!/usr/bin/env php
<?php

// Return one output, return null for none, or yield several. What you print goes to the log.

declare(strict_types=1);

require __DIR__ . '/etl.php';

Etl\processor(function (object $record): ?array {
    if ($record->word === '') {
        return null;
    }
    return ['word' => $record->word, 'length' => strlen($record->word)];
});
