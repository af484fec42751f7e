// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "memloc/names/shorten.h"
#include "suites.h"

#define MAP	"std::map<long, long, std::less<long>, std::allocator<std::pair<long const, long> > >"
#define STRING	"std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

static const struct {
	const char	*name;
	size_t		length;
	const char	*want;
} examples[] = {
	{ MAP "::operator[](long const&)", 60, "map<long, long>::operator[]" },
	{ MAP "::operator[](long const&)", 20, "map<..>::operator[]" },
	{ MAP "::operator[](long const&)", 16, "ma..::operator[]" },
	{ MAP "::operator[](long const&)", 12, "..operator[]" },
	{ STRING "::size() const", 60, "string::size" },
	{ "revenue(Shop&) [clone .cold]", 60, "revenue" },
	{ "void sort<ns::A<ns::B<int> > >(A*)", 60, "sort<A<B<int>>>" },
	{ "void sort<ns::A<ns::Big<int> > >(A*)", 12, "sort<A<..>>" },
	{ "bool operator< <A>(A const&, A const&)", 60, "operator< <A>" },
	{ "Ptr<A>::operator->() const", 60, "Ptr<A>::operator->" },
	{ "operator new[](unsigned long)", 60, "operator new[]" },
	{ "(anonymous namespace)::Pool::name[abi:cxx11]() &&", 60, "Pool::name" },
	{ "A::f(int) const::{lambda(int)#1}::operator()(int) const", 60,
	  "A::f::{lambda#1}::operator()" },
	{ "<alloc::vec::Vec<T> as core::iter::Extend<T>>::extend", 60,
	  "<Vec<T> as Extend<T>>::extend" },
	{ "core::iter::traits::iterator::Iterator::fold", 24, "core::iter::trai..::fold" },
	{ "<shop::Book>::total", 60, "<Book>::total" },
	{ "core::slice::sort::quicksort::<u64>", 24, "core..::quicksort::<..>" },
	{ "plain_c_function", 8, "plain_c_function" },
	{ "main.(*Tree).Insert", 8, "main.(*Tree).Insert" },
	{ "int a.B.c(int)", 8, "int a.B.c(int)" },
};

/* Whatever the name is made of, the result fits. */
static int shorten_random_names(void)
{
	static const char *const parts[] = {
		"<", ">", "(", ")", "[", "]", "::", " ", "a", "operator", "std::", " const", "->",
		", std::less<", "\xc3\xa9",
	};
	unsigned int seed = 1;

	for (int i = 0; i < 20000; i++) {
		size_t length = 4 + rand_r(&seed) % 30;
		char name[512] = "a::", *result;
		bool fits;

		for (int nr = rand_r(&seed) % 30; nr; nr--)
			strcat(name, parts[rand_r(&seed) % ARRAY_SIZE(parts)]);
		result = name__shorten(name, length);
		fits = result && *result && strlen(result) <= length;
		if (!fits)
			pr_debug("%s in %zu bytes is %s\n", name, length, result);
		free(result);
		TEST_ASSERT_VAL("a name does not fit", fits);
	}
	return TEST_OK;
}

static int test__memloc_shorten(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	int status = TEST_OK;

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		char *result = name__shorten(examples[i].name, examples[i].length);

		if (!result || strcmp(result, examples[i].want)) {
			pr_debug("got %s, not %s\n", result, examples[i].want);
			status = TEST_FAIL;
		}
		free(result);
	}
	return status ?: shorten_random_names();
}

DEFINE_SUITE("memloc: short names", memloc_shorten);
