# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The QEMU and the kernel that tests and benchmarks boot. $VM_QEMU and $VM_KERNEL choose others.

qemu=${VM_QEMU:-qemu-system-x86_64}
kernel=${VM_KERNEL:-$(compgen -G '/usr/local/share/pmukit-test-kernel/boot/vmlinuz-*' | sort -V | tail -n 1 || true)}

# Succeeds, and says what, if something is missing.
guest_lacks() {
	local program
	for program in "$qemu" busybox perf; do
		if ! command -v "$program" >/dev/null; then
			echo "no $program"
			return
		fi
	done
	[[ ! -r $kernel ]] || return 1
	echo "no kernel: run scripts/install-packages test, or set VM_KERNEL"
}
