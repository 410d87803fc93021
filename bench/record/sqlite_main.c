// SPDX-License-Identifier: MIT
/* Runs each argument as SQL. Linked with the static library, it is an SQLite that BOLT can take. */
#include <sqlite3.h>
#include <stdio.h>

static int print_row(void *unused, int count, char **values, char **names)
{
	(void)unused;
	(void)names;
	for (int i = 0; i < count; i++)
		printf("%s%c", values[i] ? values[i] : "", i + 1 < count ? '|' : '\n');
	return 0;
}

int main(int argc, char **argv)
{
	sqlite3 *database;
	int error = sqlite3_open(":memory:", &database);

	for (int i = 1; i < argc && !error; i++)
		error = sqlite3_exec(database, argv[i], print_row, NULL, NULL);
	if (error)
		fprintf(stderr, "%s\n", sqlite3_errmsg(database));
	return error;
}
