// Runs a kernel on the CPU, with a thread for each invocation of a threadgroup, and one threadgroup after another.
// usage: runner GROUPS_X GROUPS_Y GROUPS_Z SIZE_X SIZE_Y SIZE_Z FILE...
// Each file is mapped as one argument of the kernel, so what the kernel writes ends up in it.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// Generated for each kernel.
void _invoke(const uintptr_t* memory, const unsigned* groups, const unsigned* group, unsigned index);

enum { FIRST_FILE = 7, MOST_FILES = 64, MOST_THREADS = 1024 };

static uintptr_t memory[MOST_FILES];
static unsigned groups[3];
static pthread_barrier_t barrier;

void _wait_for_threadgroup(void) { pthread_barrier_wait(&barrier); }

static void* invoke_in_each_group(void* index) {
  unsigned group[3];
  for (group[2] = 0; group[2] < groups[2]; group[2]++)
    for (group[1] = 0; group[1] < groups[1]; group[1]++)
      for (group[0] = 0; group[0] < groups[0]; group[0]++) {
        _invoke(memory, groups, group, (uintptr_t)index);
        _wait_for_threadgroup();
      }
  return NULL;
}

int main(int count, char** arguments) {
  uintptr_t thread_count = 1;
  for (int axis = 0; axis < 3; axis++) {
    groups[axis] = atoi(arguments[1 + axis]);
    thread_count *= atoi(arguments[4 + axis]);
  }
  if (thread_count > MOST_THREADS || count - FIRST_FILE > MOST_FILES) return EXIT_FAILURE;
  for (int k = FIRST_FILE; k < count; k++) {
    int file = open(arguments[k], O_RDWR);
    void* mapped = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED) return EXIT_FAILURE;
    memory[k - FIRST_FILE] = (uintptr_t)mapped;
  }

  pthread_t threads[MOST_THREADS];
  pthread_barrier_init(&barrier, NULL, thread_count);
  for (uintptr_t index = 0; index < thread_count; index++)
    if (pthread_create(&threads[index], NULL, invoke_in_each_group, (void*)index)) return EXIT_FAILURE;
  for (uintptr_t index = 0; index < thread_count; index++) pthread_join(threads[index], NULL);
  return EXIT_SUCCESS;
}
