/* SPDX-License-Identifier: MIT */
/* The part of QEMU's public plugin API that is the same in every release that we support. */
#ifndef QEMU_API_H
#define QEMU_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Weak, so that the linker can insist on all that is not QEMU's. */
#define QEMU_SYMBOL __attribute__((weak, visibility("default")))

struct qemu_plugin_tb;
struct qemu_plugin_insn;

struct qemu_info {
	const char *target_name;
	int oldest_version, version;
	bool system_emulation;
	int smp_vcpus, max_vcpus;
};

enum qemu_callback_flags {
	QEMU_NO_REGISTERS,
	QEMU_READS_REGISTERS,
};

#define QEMU_LOADS_AND_STORES 3

/* A callback's first parameter. With one thread, QEMU 10.0 gives that of the CPU that translated.
 */
#define QEMU_CPU_INDEX unsigned int unreliable __attribute__((unused))

typedef void qemu_exec_fn(unsigned int cpu, void *data);
typedef void qemu_memory_fn(unsigned int cpu, uint32_t access, uint64_t address, void *data);

/* What QEMU looks for in a plugin. */
extern __attribute__((visibility("default"))) int qemu_plugin_version;
__attribute__((visibility("default"))) int
qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv);

QEMU_SYMBOL void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
						       void (*translated)(uint64_t id,
									  struct qemu_plugin_tb *));
QEMU_SYMBOL void qemu_plugin_register_flush_cb(uint64_t id, void (*flushed)(uint64_t id));
QEMU_SYMBOL void qemu_plugin_register_atexit_cb(uint64_t id, void (*exits)(uint64_t id, void *data),
						void *data);

/* Drops all translations and all of the plugin's callbacks, before the calling CPU goes on. */
QEMU_SYMBOL void qemu_plugin_reset(uint64_t id, void (*done)(uint64_t id));

QEMU_SYMBOL size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *tb);
QEMU_SYMBOL struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *tb,
							     size_t index);
QEMU_SYMBOL size_t qemu_plugin_insn_size(const struct qemu_plugin_insn *insn);
QEMU_SYMBOL uint64_t qemu_plugin_insn_vaddr(const struct qemu_plugin_insn *insn);

QEMU_SYMBOL void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *tb,
						      qemu_exec_fn *callback,
						      enum qemu_callback_flags flags, void *data);
QEMU_SYMBOL void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_plugin_insn *insn,
							qemu_exec_fn *callback,
							enum qemu_callback_flags flags, void *data);
QEMU_SYMBOL void qemu_plugin_register_vcpu_mem_cb(struct qemu_plugin_insn *insn,
						  qemu_memory_fn *callback,
						  enum qemu_callback_flags flags, int directions,
						  void *data);
QEMU_SYMBOL unsigned int qemu_plugin_mem_size_shift(uint32_t access);
QEMU_SYMBOL bool qemu_plugin_mem_is_store(uint32_t access);

#endif
