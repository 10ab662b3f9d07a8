#!/bin/sh
# Prints the C source of the table in src/cli/starter.h.
# Usage: embed.sh FOLDER FILE...    where each FILE is a path inside FOLDER
set -eu
cd "$1"
shift

echo '/* Made by modules/embed.sh. */'
echo '#include "cli/starter.h"'
number=0
for file; do
    bytes=$(od -An -v -tu1 "$file")
    echo "static const unsigned char file$((number += 1))[] = {"
    echo "$bytes" | sed 's/[0-9][0-9]*/&,/g'
    echo '};'
done

echo 'const struct starter_file starter_files[] = {'
number=0
for file; do
    folder=${file%/*}
    echo "    {\"${folder##*/}\", \"${file##*/}\", file$((number += 1)), sizeof file$number},"
done
echo '    {NULL, NULL, NULL, 0},'
echo '};'
