/* The barest loop around getppid. Prints nanoseconds per call, for the number of calls given. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double time_calls(long calls)
{
	struct timespec start, end;
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long left = calls; left > 0; left--)
		getppid();
	clock_gettime(CLOCK_MONOTONIC, &end);
	return (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
}

int main(int count, char **arguments)
{
	long calls = count == 2 ? atol(arguments[1]) : 0;
	if (calls < 1)
		return 2;
	time_calls(calls / 16);
	printf("%f\n", time_calls(calls) / (double)calls);
	return 0;
}
