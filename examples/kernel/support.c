/* SPDX-License-Identifier: MIT */
/* A serial console, a way out of QEMU, and the four functions that compilers call. */
#include "kernel.h"

#include <stdarg.h>

#define SERIAL_DATA	0x3f8
#define SERIAL_STATUS	0x3fd
#define SERIAL_READY	0x20
#define QEMU_DEBUG_EXIT 0xf4

static void out(uint16_t port, uint8_t value)
{
	__asm__ volatile("outb %0, %1" : : "a"(value), "Nd"(port));
}

static uint8_t in(uint16_t port)
{
	uint8_t value;

	__asm__ volatile("inb %1, %0" : "=a"(value) : "Nd"(port));
	return value;
}

static void put(char character)
{
	while (!(in(SERIAL_STATUS)&SERIAL_READY))
		;
	out(SERIAL_DATA, (uint8_t)character);
}

static void put_number(uint64_t number, unsigned int base)
{
	if (number >= base)
		put_number(number / base, base);
	put("0123456789abcdef"[number % base]);
}

void print(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	for (; *format; format++) {
		if (*format != '%')
			put(*format);
		else if (*++format == 's')
			for (const char *text = va_arg(arguments, const char *); *text; text++)
				put(*text);
		else
			put_number(va_arg(arguments, uint64_t), *format == 'x' ? 16 : 10);
	}
	va_end(arguments);
}

/* QEMU exits with twice the value, plus 1. Any other machine just stops. */
_Noreturn void power_off(bool success)
{
	out(QEMU_DEBUG_EXIT, success ? 16 : 17);
	for (;;)
		__asm__ volatile("cli; hlt");
}

void *memcpy(void *to, const void *from, size_t size)
{
	return memmove(to, from, size);
}

/* Volatile keeps a compiler from turning these loops into calls to themselves. */
void *memmove(void *to, const void *from, size_t size)
{
	bool backwards = (uintptr_t)to > (uintptr_t)from;

	for (size_t done = 0; done < size; done++) {
		size_t i = backwards ? size - 1 - done : done;

		((volatile char *)to)[i] = ((const char *)from)[i];
	}
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	while (size--)
		((volatile char *)to)[size] = (char)byte;
	return to;
}

int memcmp(const void *first, const void *second, size_t size)
{
	const volatile uint8_t *left = first, *right = second;

	for (size_t i = 0; i < size; i++)
		if (left[i] != right[i])
			return left[i] - right[i];
	return 0;
}
