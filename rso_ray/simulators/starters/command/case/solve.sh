#!/bin/sh
# A stand-in: put your solver here.
awk -v ribs="$1" '{ print "cost =", $2 + 0.2 * ribs + 20 / ($2 * $2 * ribs) }' input.txt > result.txt
