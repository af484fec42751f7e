// SPDX-License-Identifier: GPL-2.0
/* A service whose two threads each count their messages. It prints its pace every second. */
public class Gateway {
	static final class Stats {
		volatile long received;
		volatile long sent;
	}

	static final Stats totals = new Stats();

	static void receive(Stats into)
	{
		into.received++;
	}

	static void send(Stats into)
	{
		into.sent++;
	}

	public static void main(String[] args) throws InterruptedException
	{
		new Thread(() -> { for (;;) receive(totals); }, "receiver").start();
		new Thread(() -> { for (;;) send(totals); }, "sender").start();
		for (;;) {
			long before = totals.received + totals.sent;

			Thread.sleep(1000);
			System.out.printf("%d million messages%n",
					  (totals.received + totals.sent - before) / 1000000);
		}
	}
}
