// SPDX-License-Identifier: GPL-2.0
/*
 * Reaches the members of structs on the heap in the ways that C programs do.
 * It first prints where each member lies: NAME ADDRESS SIZE STRIDE COUNT.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define COUNT	4096
#define APART	__attribute_noinline__

struct link {
	struct link *next, *prev;
};

struct order {
	long id;
	struct link queue;
	double price;
	struct { short x, y; } corners[5];
	int quantity;
};

struct book {
	char title[20];
	unsigned int lent : 1;
	long loans;
	atomic_long readers;
	struct book *sequel;
};

struct value {
	int kind;
	union {
		int small;
		double real;
	} as;
};

struct row {
	long length;
	long cells[];
};

struct tree {
	struct tree *left, *right;
	long key;
};

struct shop {
	struct order *orders;
	struct book *books;
	struct book **shelf;
	struct value *values;
	double *weights;
	struct row *row;
	struct tree *nodes;
};

long sink;

#define TELL(name, array, member) \
	printf(name " %p %zu %zu %d\n", &(array)->member, sizeof((array)->member), \
	       sizeof(*(array)), COUNT)

static void tell(const struct shop *shop)
{
	TELL("order.id", shop->orders, id);
	TELL("order.queue.next", shop->orders, queue.next);
	TELL("order.price", shop->orders, price);
	TELL("order.quantity", shop->orders, quantity);
	for (int i = 0; i < 5; i++) {
		TELL("order.corners[].x", shop->orders, corners[i].x);
		TELL("order.corners[].y", shop->orders, corners[i].y);
	}
	TELL("book.title", shop->books, title);
	printf("book.lent %p 4 %zu %d\n", shop->books->title + 20, sizeof(struct book), COUNT);
	TELL("book.loans", shop->books, loans);
	TELL("book.readers", shop->books, readers);
	TELL("book.sequel", shop->books, sequel);
	TELL("value.kind", shop->values, kind);
	TELL("tree.left", shop->nodes, left);
	TELL("tree.right", shop->nodes, right);
	TELL("tree.key", shop->nodes, key);
	printf("value.as.small %p 4 %zu %d\n", &shop->values[0].as, 2 * sizeof(struct value),
	       COUNT);
	printf("value.as.real %p 8 %zu %d\n", &shop->values[1].as, 2 * sizeof(struct value), COUNT);
	printf("row.length %p 8 8 1\n", shop->row);
	printf("row.cells %p 8 8 %d\n", shop->row->cells, COUNT);
	printf("shop.shelf[] %p 8 8 %d\n", shop->shelf, COUNT);
	printf("shop.weights[] %p 8 8 %d\n", shop->weights, COUNT);
}

static unsigned int scatter(unsigned int i)
{
	return (i * 1237 + 1) % COUNT;
}

static APART void sweep(struct shop *shop)
{
	double sum = 0;

	for (int i = 0; i < COUNT; i++)
		sum += shop->orders[i].price * shop->orders[i].quantity * shop->weights[i];
	sink += sum;
}

static APART void index_twice(struct shop *shop)
{
	long sum = 0;

	for (unsigned int i = 0; i < COUNT; i++)
		sum += shop->orders[scatter(i)].corners[i % 5].y;
	sink += sum;
}

static APART void walk_queue(struct order *order)
{
	long sum = 0;

	for (int i = 0; i < COUNT; i++) {
		sum += order->id;
		order = (struct order *)((char *)order->queue.next - sizeof(long));
	}
	sink += sum;
}

static inline void bump(long *counter)
{
	++*counter;
}

static APART void lend(void *argument)
{
	struct shop *shop = argument;

	for (int i = 0; i < COUNT; i++) {
		bump(&shop->shelf[i]->sequel->loans);
		shop->shelf[i]->lent ^= 1;
		if (!(i % 8))
			atomic_fetch_add(&shop->books[i].readers, 1);
	}
}

static APART struct book *find(struct shop *shop, unsigned int i)
{
	return shop->books + scatter(i);
}

static APART void use_results(struct shop *shop)
{
	long sum = 0;

	for (int i = 0; i < COUNT; i++)
		sum += find(shop, i)->sequel->title[i % 20];
	sink += sum;
}

static APART void evaluate(const struct value *values, const struct row *row)
{
	long sum = 0;

	for (long i = 0; i < row->length; i++) {
		switch (values[i].kind) {
		case 0:
			sum += values[i].as.small;
			break;
		case 1:
			sum += values[i].as.real;
			break;
		case 2:
			sum ^= values[i].as.small;
			break;
		case 3:
			sum -= row->cells[i];
			break;
		case 4:
			sum *= row->cells[scatter(i)];
			break;
		case 5:
			sum /= 3;
			break;
		}
	}
	sink += sum;
}

static APART void search(const struct tree *root)
{
	for (unsigned int i = 0; i < COUNT / 8; i++) {
		const struct tree *node = root;
		long key = scatter(i);

		while (node && node->key != key)
			node = key < node->key ? node->left : node->right;
		sink += !node;
	}
}

static struct tree *plant(struct tree *nodes, int from, int to)
{
	int middle = (from + to) / 2;

	if (from == to)
		return NULL;
	nodes[middle] = (struct tree){ plant(nodes, from, middle), plant(nodes, middle + 1, to),
				       middle };
	return &nodes[middle];
}

int main(void)
{
	struct shop shop = {
		calloc(COUNT, sizeof(struct order)), calloc(COUNT, sizeof(struct book)),
		calloc(COUNT, sizeof(struct book *)), calloc(2 * COUNT, sizeof(struct value)),
		calloc(COUNT, sizeof(double)), calloc(COUNT + 1, sizeof(long)),
		calloc(COUNT, sizeof(struct tree)),
	};
	struct tree *root = plant(shop.nodes, 0, COUNT);

	shop.row->length = COUNT;
	for (int i = 0; i < COUNT; i++) {
		shop.orders[i].queue.next = &shop.orders[scatter(i)].queue;
		shop.books[i].sequel = &shop.books[scatter(i)];
		shop.shelf[i] = &shop.books[scatter(i)];
		shop.values[i].kind = i % 6;
	}
	tell(&shop);

	while (clock() < CLOCKS_PER_SEC / 5) {
		sweep(&shop);
		index_twice(&shop);
		walk_queue(shop.orders);
		lend(&shop);
		use_results(&shop);
		evaluate(shop.values, shop.row);
		search(root);
		asm volatile("" ::: "memory");
	}
	return 0;
}
