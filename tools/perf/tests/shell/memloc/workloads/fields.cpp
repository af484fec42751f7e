// SPDX-License-Identifier: GPL-2.0
// As fields.c, with classes, templates and the standard containers.
#include <atomic>
#include <cstdio>
#include <ctime>
#include <list>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#define APART	__attribute__((noinline))

const unsigned COUNT = 2048;
static volatile long sink;

namespace shop {

struct Order { long id; char customer[40]; double price; int quantity; };
struct Account { char name[24]; long balance; std::atomic<long> visits; };
struct Parcel { long weight, route; };

template <typename T> struct Range { T low, high; };

struct Shape {
	virtual ~Shape() {}
	virtual long area() const = 0;
	long colour = 1;
};

struct Box : Shape {
	long area() const override { return side.high - side.low; }
	Range<int> side = { 1, 5 };
};

struct Disc : Shape {
	long area() const override { return 3 * radius * radius; }
	long radius = 2;
};

struct Shop {
	std::vector<Order> orders;
	std::unordered_map<long, Account> accounts;
	std::map<long, Parcel> parcels;
	std::list<Range<long>> bookings;
	std::vector<Shape *> shapes;
	std::vector<std::unique_ptr<Parcel>> returns;

	APART void load();
	APART void revenue();
	APART void pay();
	APART void route();
	APART void book();
	APART void draw();
	APART void weigh();
};

template <typename T> static void tell(const char *name, const T &member, long offset = 0)
{
	std::printf("%s %p %zu 1 1\n", name, (const char *)&member + offset, sizeof(member));
}

static unsigned scatter(unsigned i)
{
	return (i * 1237 + 1) % COUNT;
}

// The nodes' links lie just before their values, as the library's ABI has it.
void Shop::load()
{
	orders.resize(COUNT);
	shapes.reserve(COUNT);
	returns.reserve(COUNT);
	for (unsigned i = 0; i < COUNT; i++) {
		auto &account = *accounts.try_emplace(i * 7919).first;
		auto &parcel = *parcels.try_emplace(scatter(i)).first;
		auto &booking = bookings.emplace_back();

		tell("shop::Order.price", orders[i].price);
		tell("shop::Order.quantity", orders[i].quantity);
		tell("std::__detail::_Hash_node._M_nxt", account.first, -8);
		tell("std::__detail::_Hash_node.first", account.first);
		tell("shop::Account.balance", account.second.balance);
		tell("shop::Account.visits", account.second.visits);
		tell("std::_Rb_tree_node._M_left", parcel.first, -16);
		tell("std::_Rb_tree_node._M_right", parcel.first, -8);
		tell("std::_Rb_tree_node.first", parcel.first);
		tell("shop::Parcel.route", parcel.second.route);
		tell("std::_List_node._M_next", booking.low, -16);
		tell("shop::Range.high", booking.high);
		tell("shop::Parcel.weight", returns.emplace_back(new Parcel())->weight);
		tell("shop::Shop.returns[]", returns.back());

		if (scatter(i) % 3) {
			Box *box = new Box;

			tell("shop::Box.side.low", box->side.low);
			tell("shop::Box.side.high", box->side.high);
			shapes.push_back(box);
		} else {
			Disc *disc = new Disc;

			tell("shop::Disc.radius", disc->radius);
			shapes.push_back(disc);
		}
		tell("shop::Shape.(vtable)", shapes[i]->colour, -8);
		tell("shop::Shape.colour", shapes[i]->colour);
		tell("shop::Shop.shapes[]", shapes[i]);
	}
}

void Shop::revenue()
{
	double sum = 0;

	for (const auto &order : orders)
		sum += order.price * order.quantity;
	sink = sum;
}

void Shop::pay()
{
	for (unsigned i = 0; i < COUNT; i++) {
		Account &account = accounts.find(scatter(i) * 7919)->second;

		account.balance += i;
		if (i % 4 == 0)
			account.visits++;
	}
}

void Shop::route()
{
	long sum = 0;

	for (unsigned i = 0; i < COUNT / 8; i++)
		sum += parcels.find(scatter(i))->second.route;
	sink = sum;
}

void Shop::book()
{
	long sum = 0;

	for (const auto &booking : bookings)
		sum += booking.high;
	sink = sum;
}

void Shop::draw()
{
	long sum = 0;

	for (const Shape *shape : shapes)
		sum += shape->area() * shape->colour;
	sink = sum;
}

void Shop::weigh()
{
	long sum = 0;

	for (unsigned i = 0; i < COUNT; i++)
		sum += returns[scatter(i)]->weight;
	sink = sum;
}

}

int main()
{
	shop::Shop shop;

	shop.load();
	while (std::clock() < CLOCKS_PER_SEC / 4) {
		shop.revenue();
		shop.pay();
		shop.route();
		shop.book();
		shop.draw();
		shop.weigh();
	}
}
