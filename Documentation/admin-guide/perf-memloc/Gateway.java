// SPDX-License-Identifier: GPL-2.0
/* A service whose two threads each count their messages. It prints its pace every second. */
public class Gateway {
	static final class Stats {
		volatile long received;
		volatile long sent;
	}

	static final Stats stats = new Stats();

	static void receive(Stats stats)
	{
		stats.received++;
	}

	static void send(Stats stats)
	{
		stats.sent++;
	}

	public static void main(String[] args) throws InterruptedException
	{
		new Thread(() -> { for (;;) receive(stats); }, "receiver").start();
		new Thread(() -> { for (;;) send(stats); }, "sender").start();
		for (;;) {
			long before = stats.received + stats.sent;

			Thread.sleep(1000);
			System.out.printf("%d million messages%n",
					  (stats.received + stats.sent - before) / 1000000);
		}
	}
}
