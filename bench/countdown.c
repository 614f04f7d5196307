/* Work in proportion to its argument, for a payload whose true cost is known. */
#include <stdlib.h>

int main(int count, char **words)
{
	volatile long left = count > 1 ? atol(words[1]) : 0;
	while (left > 0)
		left--;
	return 0;
}
