// SPDX-License-Identifier: GPL-2.0
/*
 * Opens a recorded binary and its debug info. We add perf's build-id cache and
 * --symfs to the places where libdwfl looks: build-id folders, debuglink, dwz's
 * common file, and the servers in DEBUGINFOD_URLS.
 */
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/build-id.h"
#include "util/dso.h"
#include "util/map.h"
#include "util/namespaces.h"
#include "util/path.h"
#include "util/symbol.h"
#include "memloc/code/jump_tables.h"
#include "memloc/heap/wire.h"
#include "memloc/names/binary.h"
#include "memloc/names/code_index.h"
#include "memloc/names/debug_file.h"
#include "memloc/names/debug_package.h"
#include "memloc/names/globals.h"
#include "memloc/names/intern.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD	2
#endif

static char search_path[PATH_MAX + 64];
static char *search_path_pointer = search_path;

static int open_with_build_id(const char *path, struct dso *dso)
{
	struct build_id id = {};

	if (!path || !is_regular_file(path) || filename__read_build_id(path, &id) <= 0 ||
	    !dso__build_id_equal(dso, &id))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* libdw skips a section that it cannot decompress, and then only says that there is no DWARF. */
static bool has_zstd_section(Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Chdr header;

	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getchdr(section, &header) && header.ch_type == ELFCOMPRESS_ZSTD)
			return true;
	}
	return false;
}

/* No server has the library of --heap, and asking them can take long. */
static bool is_ours(const struct dso *dso)
{
	return dso && !strcmp(dso__short_name(dso), WIRE_LIBRARY);
}

static int find_debuginfo(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
			  const char *binary, const char *debuglink, GElf_Word crc, char **found)
{
	struct debug_file *file = *userdata;
	char path[PATH_MAX];
	Elf *elf;
	int fd;

	if (file && is_ours(file->dso))
		return -1;
	fd = dwfl_standard_find_debuginfo(module, userdata, name, base, binary, debuglink, crc,
					  found);
	/* A second call asks for dwz's common file, which perf does not cache. */
	*userdata = NULL;
	if (fd < 0 && file && file->dso) {
		fd = open_with_build_id(dso__build_id_filename(file->dso, path, sizeof(path), true),
					file->dso);
		*found = fd < 0 ? NULL : strdup(path);
	}
	if (fd >= 0 && file) {
		elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
		file->is_zstd = has_zstd_section(elf);
		elf_end(elf);
	}
	return fd;
}

static const Dwfl_Callbacks callbacks = {
	.find_elf	 = dwfl_build_id_find_elf,
	.find_debuginfo	 = find_debuginfo,
	.section_address = dwfl_offline_section_address,
	.debuginfo_path	 = &search_path_pointer,
};

static bool debug_file__is_recorded(struct debug_file *file)
{
	const unsigned char *bits;
	struct build_id id = {};
	GElf_Addr unused;
	int size;

	if (!file->dso || !dso__has_build_id(file->dso))
		return true;
	size = dwfl_module_build_id(file->module, &bits, &unused);
	if (size <= 0)
		return false;
	id.size = min_t(size_t, size, sizeof(id.data));
	memcpy(id.data, bits, id.size);
	return dso__build_id_equal(file->dso, &id);
}

/*
 * Takes the binary from @path, or else leaves libdwfl to find it by build id.
 * A debuglink is followed from @home, where the binary was when it ran.
 */
static bool debug_file__try(struct debug_file *file, const char *path, const char *home)
{
	Dwarf_Addr bias;
	struct stat st;
	int fd;

	snprintf(search_path, sizeof(search_path), ":.debug:%s/usr/lib/debug", symbol_conf.symfs);
	if (path && !is_regular_file(path))
		return false;
	file->dwfl = dwfl_begin(&callbacks);
	if (!file->dwfl)
		return false;

	if (path) {
		fd = open(path, O_RDONLY | O_CLOEXEC);
		file->module = fd < 0 ? NULL : dwfl_report_offline(file->dwfl, home, home, fd);
		if (fd >= 0 && !file->module)
			close(fd);
	} else {
		file->module = dwfl_report_module(file->dwfl, home, 0, 1);
		dwfl_module_report_build_id(file->module, dso__bid(file->dso)->data,
					    dso__bid(file->dso)->size, 0);
	}
	dwfl_report_end(file->dwfl, NULL, NULL);

	if (file->module && debug_file__is_recorded(file))
		file->elf = dwfl_module_getelf(file->module, &bias);
	if (!file->elf) {
		dwfl_end(file->dwfl);
		file->dwfl = NULL;
		file->module = NULL;
	} else if (path && !stat(path, &st)) {
		file->written = st.st_mtim;
	}
	return file->elf;
}

static bool has_debug_info(Elf *elf)
{
	GElf_Ehdr header;
	GElf_Shdr unused;

	return gelf_getehdr(elf, &header) &&
	       elf_section_by_name(elf, &header, &unused, ".debug_info", NULL);
}

static void debug_file__read_dwarf(struct debug_file *file, const char *name)
{
	Dwarf_Addr bias;
	void **userdata;

	dwfl_module_info(file->module, &userdata, NULL, NULL, NULL, NULL, NULL, NULL);
	*userdata = has_debug_info(file->elf) ? NULL : file;
	file->dwarf = dwfl_module_getdwarf(file->module, &bias);
	if (file->dwarf)
		return;

	file->is_zstd |= has_zstd_section(file->elf);
	file->damaged = file->is_zstd || has_debug_info(file->elf);
	if (file->is_zstd)
		file->problem = internf("The debug info of %s is compressed with zstd, which this libelf cannot read. Use elfutils 0.189 or later, or build with -gz=zlib.",
					name);
	else if (file->damaged)
		file->problem = internf("The debug info of %s cannot be read: %s.", name,
					dwfl_errmsg(-1));
	else
		file->problem = internf("%s has no debug info.", name);
}

static void debug_file__find(struct debug_file *file)
{
	struct dso *dso = file->dso;
	const char *name = dso__long_name(dso);
	char home[PATH_MAX], cached[PATH_MAX];
	struct nscookie cookie;
	/* With no build id, only the reader can tell that the file there is another. */
	bool refused = binary__is_missing(dso) && !dso__has_build_id(dso) && !dso__has_srcline(dso);

	__symbol__join_symfs(home, sizeof(home), name);
	nsinfo__mountns_enter(dso__nsinfo(dso), &cookie);
	if (name[0] != '[' && !refused && debug_file__try(file, home, home))
		debug_file__read_dwarf(file, binary__name(dso));
	nsinfo__mountns_exit(&cookie);
	if (file->elf)
		return;

	if (dso__has_build_id(dso) &&
	    ((dso__build_id_filename(dso, cached, sizeof(cached), false) &&
	      debug_file__try(file, cached, home)) ||
	     (!is_ours(dso) && debug_file__try(file, NULL, home)))) {
		debug_file__read_dwarf(file, binary__name(dso));
		return;
	}

	if (dso__kernel(dso))
		file->problem = internf("%s has no debug info. Install the kernel's debug package, or set DEBUGINFOD_URLS.",
					name);
	else
		file->problem = internf(MISSING_BINARY_NOTE, name, binary__why_missing(home));
}

struct debug_file *debug_file__of(struct dso *dso)
{
	struct binary_names *names = binary__names(dso);

	if (!names || names->file)
		return names ? names->file : NULL;
	names->file = zalloc(sizeof(*names->file));
	if (names->file) {
		names->file->dso = dso__get(dso);
		debug_file__find(names->file);
	}
	return names->file;
}

struct debug_file *debug_file__open(const char *path)
{
	struct debug_file *file = zalloc(sizeof(*file));

	if (file && debug_file__try(file, path, path))
		debug_file__read_dwarf(file, path);
	return file;
}

const char *debug_file__problem(struct debug_file *file)
{
	const char *advice;

	if (!file->elf || file->dwarf || file->damaged || !file->dso)
		return file->problem;
	advice = dso__kernel(file->dso) ? "Install the kernel's debug package." :
					  debug_info_advice(file->dso);
	return advice ? internf("%s %s", file->problem, advice) : NULL;
}

void debug_file__delete(struct debug_file *file)
{
	if (!file)
		return;
#ifdef HAVE_ZYDIS_SUPPORT
	cfg__delete(file->loops);
#endif
	code_index__delete(file->index);
	dwfl_end(file->dwfl);
	dso__put(file->dso);
	hashmap__clear(&file->definitions);
	free(file->globals);
	free(file);
}

/* The kernel moves at boot. The recording says where one of its symbols was. */
static bool debug_file__kernel_address(struct debug_file *file, struct map *map, u64 ip,
				       u64 *address)
{
	struct ref_reloc_sym *anchor = map__kmap(map)->ref_reloc_sym;
	int nr = dwfl_module_getsymtab(file->module);

	for (int i = nr - 1; anchor && !anchor->unrelocated_addr && i > 0; i--) {
		GElf_Addr unused;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(file->module, i, &symbol, &unused,
							   NULL, NULL, NULL);

		if (name && !strcmp(name, anchor->name))
			anchor->unrelocated_addr = symbol.st_value;
	}
	if (!anchor || !anchor->addr || !anchor->unrelocated_addr)
		return false;
	*address = ip - anchor->addr + anchor->unrelocated_addr;
	return true;
}

bool debug_file__address(struct debug_file *file, struct map *map, u64 map_ip, u64 *address)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	if (!file->elf)
		return false;
	if (__map__is_kernel(map))
		return debug_file__kernel_address(file, map, map__unmap_ip(map, map_ip), address);

	while ((section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header)) {
		if ((header.sh_flags & SHF_ALLOC) && header.sh_type != SHT_NOBITS &&
		    map_ip - header.sh_offset < header.sh_size) {
			*address = map_ip - header.sh_offset + header.sh_addr;
			return true;
		}
	}
	return false;
}

const struct globals *debug_file__globals(struct debug_file *file)
{
	if (!file->globals)
		file->globals = globals__new(file->module);
	return file->globals;
}

const u8 *debug_file__bytes(struct debug_file *file, u64 address, size_t *size)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header)) {
		u64 offset = address - header.sh_addr;
		Elf_Data *data;

		if (!(header.sh_flags & SHF_ALLOC) || header.sh_type == SHT_NOBITS ||
		    offset >= header.sh_size)
			continue;
		data = elf_getdata(section, NULL);
		if (!data || !data->d_buf || offset >= data->d_size)
			return NULL;
		*size = data->d_size - offset;
		return (const u8 *)data->d_buf + offset;
	}
	return NULL;
}

#ifdef HAVE_ZYDIS_SUPPORT
static size_t read_bytes(void *file, u64 address, void *buf, size_t size)
{
	size_t left;
	const u8 *bytes = debug_file__bytes(file, address, &left);

	if (!bytes)
		return 0;
	memcpy(buf, bytes, min(size, left));
	return min(size, left);
}

struct cfg *debug_file__cfg(struct debug_file *file, struct code_range *ranges, size_t nr)
{
	struct surroundings around = { .code_start = -1, .read = read_bytes, .context = file };
	GElf_Ehdr header;
	struct cfg *cfg;

	if (!gelf_getehdr(file->elf, &header) || header.e_machine != ARCH_ELF_MACHINE)
		return NULL;
	for (struct code_range *range = ranges; range < ranges + nr; range++) {
		size_t left = 0;

		range->bytes = debug_file__bytes(file, range->start, &left) ?: (const u8 *)"";
		range->size = min(range->size, left);
		around.code_start = min(around.code_start, range->start);
		around.code_end = max(around.code_end, range->start + range->size);
	}
	cfg = cfg__new(ranges, nr, /*aligned=*/true);
	if (cfg)
		cfg__follow_tables(cfg, &around);
	return cfg;
}
#endif

static bool debug_file__index(struct debug_file *file)
{
	if (file->dwarf && !file->index)
		file->index = code_index__new(file->dwarf);
	return file->index;
}

static bool debug_file__note_faults(struct debug_file *file, bool found)
{
	const struct code_index_faults *faults = code_index__faults(file->index);

	file->damaged |= faults->damaged;
	if (faults->missing_dwo && !file->problem)
		file->problem = internf("The split debug info %s is missing. Put it back, or beside the binary.",
					faults->missing_dwo);
	return found;
}

bool debug_file__unit(struct debug_file *file, u64 address, Dwarf_Die *unit)
{
	return debug_file__index(file) &&
	       debug_file__note_faults(file, code_index__unit(file->index, address, unit));
}

bool debug_file__function(struct debug_file *file, u64 address, Dwarf_Die *function)
{
	return debug_file__index(file) &&
	       debug_file__note_faults(file, code_index__function(file->index, address, function));
}
