/*
 * Preloaded into bonnie++, which prints +++++ for a phase shorter than half a second. Its clock runs
 * SPEED times too fast, so it reports on bootbench's amount of work, at rates SPEED times too low.
 */
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
	struct timespec real;
	(void)zone;
	clock_gettime(CLOCK_MONOTONIC, &real);
	long long micros = real.tv_sec * 1000000LL * SPEED + real.tv_nsec * SPEED / 1000;
	now->tv_sec = micros / 1000000;
	now->tv_usec = micros % 1000000;
	return 0;
}

#ifdef NO_SYNC
/* Shows how much of a phase is the flushing of other file systems. */
void sync(void)
{
}
#endif
