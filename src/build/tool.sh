#!/bin/sh
# Stands in front of the build tool of this name. Outside `sonde build` it changes nothing.
exec "${0%/*}/../../../bin/sonde" build --tool "${0##*/}" "$@"
