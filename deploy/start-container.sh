# What the Dockerfile runs.
set -e
if ! mountpoint -q /data; then
    echo "Attach a volume at /data. Without one, the next deployment would delete every answer." >&2
    exit 1
fi
if [ ! -w /data ] && [ ! -w "$CONCEPTMATCH_DATA" ]; then
    echo "The volume at /data must belong to user $(id -u), as whom this container runs." >&2
    exit 1
fi
conceptmatch init
exec conceptmatch serve --host 0.0.0.0
