# SPDX-License-Identifier: MIT
# Calls, hashes, sorting and patterns, for as many rounds as the argument says.
use strict;
use warnings;

sub fib { my $n = shift; return $n < 2 ? $n : fib($n - 1) + fib($n - 2); }

my ($sum, $seed) = (0, 1);
for (1 .. $ARGV[0]) {
    my %counts;
    for (1 .. 4000) {
        $seed = ($seed * 1103515245 + 12345) % 2147483648;
        $counts{ sprintf 'w%x', $seed % 1500 }++;
    }
    my $text = join ' ', sort { $counts{$a} <=> $counts{$b} or $a cmp $b } keys %counts;
    $sum += length $1 while $text =~ /w(\d+)[a-f]/g;
    $sum += fib(17);
}
print "$sum\n";
