#!/bin/bash
while read -r -d $'\x1e' size; do
    seq "$size"
    printf '\x1e\x04'
done
