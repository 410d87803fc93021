/* SPDX-License-Identifier: MIT */
/* An interpreter for the classic BPF that seccomp filters are written in. */
#ifndef ENGINE_LINUX_BPF_H
#define ENGINE_LINUX_BPF_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>

/* The kernel must have accepted @rules: nothing is checked here. Return: the filter's verdict. */
uint32_t bpf_run(const struct sock_filter *rules, const struct seccomp_data *call);

#endif
