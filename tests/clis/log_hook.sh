#!/bin/sh
# A hook that appends its payload to FOLDER/hooks.jsonl, and notes once how it was called.
printf '%s\n' "$(cat)" >> "$1/hooks.jsonl"
[ -e "$1/hook-caller.txt" ] && exit 0
{
    env | grep -E '^(CLAUDE|CODEX|GEMINI)'
    pid=$PPID
    for _ in 1 2 3; do
        echo "ancestor: $(tr '\0' ' ' < "/proc/$pid/cmdline")"
        pid=$(awk '/^PPid/ {print $2}' "/proc/$pid/status")
    done
} > "$1/hook-caller.txt"
