// SPDX-License-Identifier: GPL-2.0
// As fields.c, with vectors, iterators, boxes, options and atomics.
use std::mem::size_of_val;
use std::sync::atomic::{AtomicU64, Ordering};

const COUNT: usize = 2048;

extern "C" {
    fn clock() -> i64;
}

#[derive(Default)]
struct Point {
    x: i32,
    y: i32,
}

#[derive(Default)]
struct Order {
    price: f64,
    quantity: u32,
    corners: [Point; 3],
    visits: AtomicU64,
}

struct Node {
    key: u64,
    next: Option<Box<Node>>,
}

struct Parcel {
    weight: u64,
    route: u64,
}

struct Shop {
    orders: Vec<Order>,
    parcels: Vec<Box<Parcel>>,
    list: Option<Box<Node>>,
}

fn tell<T>(name: &str, member: &T) {
    println!("fields::{} {:p} {} 1 1", name, member, size_of_val(member));
}

fn scatter(i: usize) -> usize {
    (i * 1237 + 1) % COUNT
}

#[inline(never)]
fn revenue(orders: &[Order]) -> u64 {
    orders.iter().map(|order| order.price * order.quantity as f64).sum::<f64>() as u64
}

impl Shop {
    #[inline(never)]
    fn visit(&self) -> u64 {
        let mut sum = 0;
        for i in 0..COUNT {
            let order = &self.orders[scatter(i)];
            sum += order.corners[i % 3].y as u64;
            if i % 8 == 0 {
                order.visits.fetch_add(1, Ordering::Relaxed);
            }
        }
        sum
    }

    #[inline(never)]
    fn ship(&mut self) -> u64 {
        for parcel in &mut self.parcels {
            parcel.route = parcel.route.wrapping_mul(parcel.weight);
        }
        self.parcels[0].route
    }

    #[inline(never)]
    fn walk(&self) -> u64 {
        let (mut sum, mut at) = (0, &self.list);
        while let Some(node) = at {
            sum += node.key;
            at = &node.next;
        }
        sum
    }
}

fn main() {
    let mut shop = Shop {
        orders: (0..COUNT).map(|_| Order::default()).collect(),
        parcels: (0..COUNT).map(|_| Box::new(Parcel { weight: 3, route: 1 })).collect(),
        list: None,
    };
    for (order, parcel) in shop.orders.iter().zip(&shop.parcels) {
        let node = Box::new(Node { key: 1, next: shop.list.take() });
        tell("Node.key", &node.key);
        tell("Node.next", &node.next);
        shop.list = Some(node);
        tell("Order.price", &order.price);
        tell("Order.quantity", &order.quantity);
        tell("Order.visits", &order.visits);
        for corner in &order.corners {
            tell("Order.corners[].x", &corner.x);
            tell("Order.corners[].y", &corner.y);
        }
        tell("Shop.parcels[]", parcel);
        tell("Parcel.weight", &parcel.weight);
        tell("Parcel.route", &parcel.route);
    }

    let (mut sum, start) = (0u64, unsafe { clock() });
    while unsafe { clock() } < start + 200_000 {
        for _ in 0..8 {
            sum ^= revenue(&shop.orders) ^ shop.visit() ^ shop.ship() ^ shop.walk();
        }
    }
    std::process::exit((sum == 42) as i32);
}
