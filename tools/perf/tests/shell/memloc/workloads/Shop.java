// SPDX-License-Identifier: GPL-2.0
/*
 * Each thread uses the data that it is named after, while another replaces the objects and
 * makes garbage. So the collector keeps putting one class where another was, and all have
 * fields at the same offsets. Usage: Shop CPU_MILLISECONDS [THREAD...]
 */
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;

public class Shop {
	static final class Order { long id; int quantity = 1; Object note; }
	static final class Invoice { long total = 2; int number; double tax, rate; }
	static class Parcel { long code; int weight = 3; }
	static final class Letter extends Parcel { short stamps; }
	static final class Crate extends Parcel { long width, height; }
	/* These two die young, so each collection gives their addresses to others. */
	static final class Quote { long time; int size = 4; }
	static final class Trade { long time; int volume; }
	static final class Link { long key; Link next; }
	/* Objects are aligned to 8 bytes, so these share a cache line wherever they are moved. */
	static final class Tally { int before; volatile short hits, misses; }

	static final int N = 1 << 16;
	static final Order[] orders = new Order[N];
	static final Invoice[] invoices = new Invoice[N];
	static final Parcel[] parcels = new Parcel[N];
	static final Quote[] quotes = new Quote[N / 64];
	static final int[][] rows = new int[N][];
	static final Map<Integer, Integer> prices = new HashMap<>();
	static final Tally lookups = new Tally();
	static Link cursor;
	static volatile long visits;
	static volatile Object garbage;
	static volatile boolean done;

	static int pick(int seed)
	{
		return seed * 0x9e3779b1 >>> 16;
	}

	static int quantity(Order order)
	{
		return order.quantity; /* line: quantity */
	}

	static int sumOrders(int seed)
	{
		int sum = 0;

		for (int i = 0; i < 1000; i++)
			sum += quantity(orders[pick(seed + i)]); /* line: orders */
		return sum;
	}

	static int sumInvoices(int seed)
	{
		long sum = 0;

		for (int i = 0; i < 1000; i++)
			sum += invoices[pick(seed + i)].total;
		return (int)sum;
	}

	static int sumParcels(int seed)
	{
		int sum = 0;

		for (int i = 0; i < 1000; i++)
			sum += parcels[pick(seed + i)].weight;
		return sum;
	}

	static int sumQuotes(int seed)
	{
		int sum = 0;

		for (int i = 0; i < 1000; i++)
			sum += quotes[pick(seed + i) / 64].size;
		return sum;
	}

	static int sumRows(int seed)
	{
		int sum = 0;

		for (int i = 0; i < 1000; i++)
			sum += rows[pick(seed + i)][i & 31];
		return sum;
	}

	static int sumPrices(int seed)
	{
		int sum = 0;

		for (int i = 0; i < 1000; i++)
			sum += prices.get(pick(seed + i));
		return sum;
	}

	static int follow(int seed)
	{
		Link at = cursor;

		for (int i = 0; i < 1000; i++)
			at = at.next;
		cursor = at;
		return seed;
	}

	static int visit(int seed)
	{
		for (int i = 0; i < 1000; i++)
			visits++;
		return seed;
	}

	static int count(boolean hit)
	{
		for (int i = 0; i < 1000; i++) {
			if (hit)
				lookups.hits++;
			else
				lookups.misses++;
		}
		return 0;
	}

	static void renew(int at)
	{
		orders[at] = new Order();
		invoices[at] = new Invoice();
		parcels[at] = at % 2 == 0 ? new Letter() : new Crate();
		quotes[at / 64] = new Quote();
		rows[at] = new int[32];
	}

	static int churn(int seed)
	{
		for (int i = 0; i < 1000; i++) {
			if (pick(seed + i) % 4 == 0)
				quotes[pick(seed + i) / 64] = new Quote();
			else
				garbage = new Trade();
			if (i % 256 == 0) {
				garbage = new long[pick(seed + i) % 64];
				renew(pick(seed + i));
			}
		}
		return seed;
	}

	static long cpuTime()
	{
		return ProcessHandle.current().info().totalCpuDuration().get().toMillis();
	}

	public static void main(String[] args) throws InterruptedException
	{
		Map<String, IntUnaryOperator> jobs = new HashMap<>(Map.of(
			"orders", Shop::sumOrders, "invoices", Shop::sumInvoices,
			"parcels", Shop::sumParcels, "quotes", Shop::sumQuotes, "rows", Shop::sumRows,
			"prices", Shop::sumPrices, "links", Shop::follow, "visits", Shop::visit,
			"hits", seed -> count(true), "misses", seed -> count(false)));
		Link[] links = new Link[N];

		for (int i = 0; i < N; i++) {
			renew(i);
			prices.put(i, i);
			links[i] = new Link();
		}
		for (int i = 0; i < N; i++)
			links[i].next = links[(i * 4093 + 1) % N];
		cursor = links[0];
		jobs.put("churn", Shop::churn);

		for (String name : List.of(args).subList(1, args.length)) {
			IntUnaryOperator job = jobs.get(name);

			new Thread(() -> {
				for (int seed = 0; !done; seed += 1000)
					seed += job.applyAsInt(seed) & 1;
			}, name).start();
		}
		System.out.println("ready");
		for (long end = cpuTime() + Long.parseLong(args[0]); cpuTime() < end;)
			Thread.sleep(50);
		done = true;
	}
}
