/* SPDX-License-Identifier: MIT */
/* What CPUID says a part is. */
#ifndef DRIVER_CORE_CPUID_H
#define DRIVER_CORE_CPUID_H

#include "bits.h"

#include <pmukit/pmukit.h>

enum cpuid_register {
	EAX,
	EBX,
	ECX,
	EDX
};

struct identity {
	uint32_t vendor; /* enum pmukit_vendor, or 0 */
	uint32_t family;
	uint32_t model;
	uint32_t stepping;
};

static inline struct identity identity_of(const uint32_t leaf0[4], const uint32_t leaf1[4])
{
	uint32_t name[3] = { leaf0[EBX], leaf0[EDX], leaf0[ECX] };
	uint32_t family = field(leaf1[EAX], 11, 8);
	struct identity identity = {
		.family = family == 0xF ? family + field(leaf1[EAX], 27, 20) : family,
		.model = field(leaf1[EAX], 7, 4) | field(leaf1[EAX], 19, 16) << 4,
		.stepping = field(leaf1[EAX], 3, 0),
	};

	if (!__builtin_memcmp(name, "GenuineIntel", sizeof(name)))
		identity.vendor = PMUKIT_VENDOR_INTEL;
	else if (!__builtin_memcmp(name, "AuthenticAMD", sizeof(name)) ||
		 !__builtin_memcmp(name, "HygonGenuine", sizeof(name))) /* family 18h: Zen 1 */
		identity.vendor = PMUKIT_VENDOR_AMD;
	return identity;
}

#endif
