/* SPDX-License-Identifier: MIT */
/* A library to load, sample and unload. */
void spin(long rounds);

void spin(long rounds)
{
	for (volatile long i = 0; i < rounds; i++)
		;
}
