#!/bin/bash
while read -r -d $'\x1e' list; do
    printf '%d lines\x1e\x04' "$(wc -l <<<"$list")"
done
