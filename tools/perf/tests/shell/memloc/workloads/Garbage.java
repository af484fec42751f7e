// SPDX-License-Identifier: GPL-2.0
// Usage: java Garbage TREES. Makes garbage of that many trees.

public class Garbage {
	record Node(Node left, Node right) {}

	static Node tree(int depth) {
		return depth == 0 ? null : new Node(tree(depth - 1), tree(depth - 1));
	}

	public static void main(String[] arguments) {
		Node[] kept = new Node[64];

		for (int i = 0; i < Integer.parseInt(arguments[0]); i++)
			kept[i % kept.length] = tree(14);
	}
}
