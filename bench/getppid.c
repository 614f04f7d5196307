/* The barest loop around getppid. Prints nanoseconds per call, for the number of calls given. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Inline like bootbench's, since a return right after a system call can be mispredicted. */
static inline void call(void)
{
#ifdef __x86_64__
	long number = SYS_getppid;
	__asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11");
#else
	syscall(SYS_getppid);
#endif
}

static double time_calls(long calls)
{
	struct timespec start, end;
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long left = calls; left > 0; left--)
		call();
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
