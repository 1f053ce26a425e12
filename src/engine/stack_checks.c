/* Stops serialize() and unserialize() before they overflow the stack.
 *
 * From 8.4 on they check it themselves. Before that they offer no hook, but they allocate at least
 * once for each 4 KiB of text, and stop at an exception. So the check is made in the allocator. */

#include "shim.h"

#ifdef ZEND_CHECK_STACK_LIMIT
# define STACK_BASE EG(stack_base)
# define STACK_LIMIT EG(stack_limit)
#else
ZEND_TLS void *STACK_BASE, *STACK_LIMIT;
#endif

void rsipc_swap_stack_bounds(void **base, void **limit)
{
	void *old_base = STACK_BASE, *old_limit = STACK_LIMIT;
	STACK_BASE = *base;
	STACK_LIMIT = *limit;
	*base = old_base;
	*limit = old_limit;
}

#if PHP_VERSION_ID >= 80400

zend_execute_data *rsipc_begin_stack_checks(void)
{
	return NULL;
}

void rsipc_end_stack_checks(zend_execute_data *outer)
{
}

#else

/* PHP allocates more than this while it sets up a call, when it would overlook an exception. */
#define LARGEST_CHECKED_MALLOC 256

/* The call of ours that is being checked, if any. */
ZEND_TLS zend_execute_data *checked_call;

/* The allocator to pass on to. All are null for PHP's own. */
ZEND_TLS void *(*next_malloc)(size_t);
ZEND_TLS void (*next_free)(void *);
ZEND_TLS void *(*next_realloc)(void *, size_t);

static void install(void);

static void uninstall(void)
{
	zend_mm_set_custom_handlers(zend_mm_get_heap(), next_malloc, next_free, next_realloc);
}

/* Other code does not expect an allocation to throw. */
static bool is_in_serializer(void)
{
	zend_execute_data *call = EG(current_execute_data);
	if (call == NULL || call->func == NULL || call->func->type != ZEND_INTERNAL_FUNCTION) {
		return false;
	}
	zend_string *name = call->func->common.function_name;
	return call == checked_call
		|| (name && (zend_string_equals_literal(name, "serialize") || zend_string_equals_literal(name, "unserialize")));
}

static void check_stack(void)
{
	if ((uintptr_t) __builtin_frame_address(0) < (uintptr_t) STACK_LIMIT && !EG(exception) && is_in_serializer()) {
		zend_throw_error(NULL, "Maximum call stack size reached");
	}
}

/* Each handler steps aside for the real call: with one installed, PHP would not collect free pages. */

static void *checked_malloc(size_t size)
{
	uninstall();
	if (size <= LARGEST_CHECKED_MALLOC) {
		check_stack();
	}
	void *memory = emalloc(size);
	install();
	return memory;
}

static void *checked_realloc(void *memory, size_t size)
{
	uninstall();
	check_stack();
	memory = erealloc(memory, size);
	install();
	return memory;
}

static void unchecked_free(void *memory)
{
	if (next_free != NULL) {
		next_free(memory);
	} else {
		zend_mm_free(zend_mm_get_heap(), memory);
	}
}

static void install(void)
{
	zend_mm_set_custom_handlers(zend_mm_get_heap(), checked_malloc, unchecked_free, checked_realloc);
}

zend_execute_data *rsipc_begin_stack_checks(void)
{
	zend_execute_data *outer = checked_call;
	checked_call = EG(current_execute_data);
	if (outer == NULL) {
		zend_mm_get_custom_handlers(zend_mm_get_heap(), &next_malloc, &next_free, &next_realloc);
		install();
	}
	return outer;
}

void rsipc_end_stack_checks(zend_execute_data *outer)
{
	checked_call = outer;
	if (outer == NULL) {
		uninstall();
	}
}

#endif
