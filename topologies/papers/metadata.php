<?php

/*
 * Turns a catalog entry into a paper with a plain title, its group and year, and tidy notes.
 * An entry that cannot be read ends the module, and so becomes a dead letter.
 */

// phpcs:disable PSR1.Files.SideEffects -- a program, not a library

declare(strict_types=1);

// Warnings must not mix with the answers.
ini_set('display_errors', 'stderr');
ini_set('log_errors', '0');

/** Titles come with TeX, HTML entities and stray white space. */
function plainText(string $text): string
{
    $rewrites = [
        '/\\\\(?:mathrm|textrm|text|mbox|rm|it)\b/' => '',
        '/(?:\\\\sqrt|√)\s*(?:\{((?:[^{}]|\{(?1)\})*)\}|(s))/u' => 'sqrt($1$2)',
        '/\\\\(?:bar|overline)\s*\{?(\w)\}?/' => '$1bar',
        '/\\\\(?:rightarrow|to)\b/' => ' -> ',
        '/\\\\[,; ]|~/' => ' ',
        '/[${}\\\\]/' => '',
        '/\s+/u' => ' ',
    ];
    $decoded = html_entity_decode($text, ENT_QUOTES | ENT_HTML5, 'UTF-8');
    return trim(preg_replace(array_keys($rewrites), $rewrites, $decoded));
}

/** A document server shows one record under many addresses; its number tells them apart. */
function notes(array $entries): array
{
    $notes = [];
    foreach ($entries as $entry) {
        $url = trim($entry['url'] ?? '');
        if ($url === '') {
            continue;
        }
        $record = preg_match('~/record/(\d+)~', $url, $match) ? $match[1] : null;
        $label = trim($entry['label'] ?? '');
        $notes[$record ?? $url] ??= [
            'url' => $url,
            'record' => $record,
            'label' => $label === '' || $label === $url ? null : plainText($label),
        ];
    }
    return array_values($notes);
}

function paper(array $entry): array
{
    $title = plainText($entry['full_title'] ?? '');
    if ($title === '') {
        throw new UnexpectedValueException("paper {$entry['id']} has no full_title");
    }
    $code = trim($entry['ref_code'] ?? '');
    $parsed = preg_match('/^([A-Z]+)-(\d{4})-\d+$/', $code, $parts);
    return [
        'id' => (string) $entry['id'],
        'iri' => 'http://example.org/paper/' . rawurlencode((string) $entry['id']),
        'title' => $title,
        'short_title' => plainText($entry['short_title'] ?? ''),
        'code' => $code,
        'group' => $parsed ? $parts[1] : null,
        'year' => $parsed ? (int) $parts[2] : null,
        'notes' => notes($entry['supporting_notes'] ?? []),
    ];
}

while (($line = fgets(STDIN)) !== false) {
    $paper = paper(json_decode($line, true, flags: JSON_THROW_ON_ERROR));
    echo json_encode($paper, JSON_UNESCAPED_SLASHES | JSON_THROW_ON_ERROR), "\n\0";
}
