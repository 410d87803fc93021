// SPDX-License-Identifier: MIT
// Compiled and patched code, safepoints, null checks by SIGSEGV, and a stack overflow.
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongUnaryOperator;

public class Busy {
    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    static long work(int seed) {
        LongUnaryOperator[] steps = { x -> x * 31 + 1, x -> x ^ (x >>> 7), x -> x - 3 };
        var names = new HashMap<Integer, String>();
        long sum = seed;
        for (int i = 0; i < 1_000_000; i++) {
            sum = steps[i < 600_000 ? 0 : i % 3].applyAsLong(sum);
            names.put(i % 500, i % 100_000 == 99_999 ? null : "n" + i);
            try {
                sum += names.get(i % 500).length();
            } catch (NullPointerException expected) {
                sum++;
            }
        }
        try {
            return descend(0);
        } catch (StackOverflowError expected) {
            return sum;
        }
    }

    public static void main(String[] arguments) throws Exception {
        var pool = Executors.newFixedThreadPool(3);
        List<Future<Long>> results = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            int seed = i;
            results.add(pool.submit(() -> work(seed)));
        }
        System.gc();
        for (var result : results)
            System.out.println(result.get());
        pool.shutdown();
        System.out.println(new ProcessBuilder("false").start().waitFor());
    }
}
