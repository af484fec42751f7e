# SPDX-License-Identifier: GPL-2.0

ifndef NO_DEMANGLE
  $(call feature_check,rust-demangle)
  ifeq ($(feature-rust-demangle), 1)
    EXTLIBS += -liberty
    CFLAGS += -DHAVE_RUST_DEMANGLE_SUPPORT
  else
    $(warning No libiberty found, disables the demangling of Rust's names, please install libiberty-dev/binutils-devel)
  endif
endif
