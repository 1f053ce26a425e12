/* Which Fiber or coroutine is running. Each has a VM stack of its own, whoever implements it. */

#include "shim.h"

ZEND_TLS zend_vm_stack main_stack;
ZEND_TLS uintptr_t last_id;

static zend_vm_stack first_page(void)
{
	zend_vm_stack page = EG(vm_stack);
	while (page->prev != NULL) {
		page = page->prev;
	}
	return page;
}

void rsipc_note_main_stack(void)
{
	main_stack = first_page();
}

static uintptr_t id_in(zend_execute_data *frame)
{
	if (frame->run_time_cache == NULL) {
		frame->run_time_cache = (void **) (++last_id * 2 + 1);
	}
	return (uintptr_t) frame->run_time_cache;
}

uint64_t rsipc_fiber_id(void)
{
	if (EG(current_execute_data) == NULL) {
		return 0;
	}
	zend_vm_stack page = first_page();
	if (page == main_stack) {
		return 0;
	}
	/* A later Fiber may get the same address. PHP and Swoole both start a stack with a zeroed frame of a
	 * nameless function, which has no use for its cache: that keeps an id. Ids are odd, unlike addresses. */
	for (zend_execute_data *frame = EG(current_execute_data); frame != NULL; frame = frame->prev_execute_data) {
		zend_function *function = frame->func;
		if ((uintptr_t) frame > (uintptr_t) page && (uintptr_t) frame < (uintptr_t) page->end && function != NULL
				&& function->type == ZEND_INTERNAL_FUNCTION && function->common.function_name == NULL
				&& function != (zend_function *) &zend_pass_function) {
			return id_in(frame);
		}
	}
	return (uintptr_t) page;
}
