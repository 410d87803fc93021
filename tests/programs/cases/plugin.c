// SPDX-License-Identifier: MIT
/* A library that is built twice, alike but for its answer. */
int answer(void);

int answer(void)
{
	return ANSWER;
}
