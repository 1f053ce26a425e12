/* What only PHP's headers know: it differs between builds of PHP, and has no binding in Rust. */

#include "php.h"
#include "ext/standard/basic_functions.h"

bool rsipc_is_serializing(void)
{
	return BG(serialize).level != 0 || BG(unserialize).level != 0;
}

unsigned *rsipc_serialize_lock(void)
{
	return &BG(serialize_lock);
}

/* False only where PHP has put off the fatal error for memory_limit until its next instruction. */
bool rsipc_has_memory_for(size_t size)
{
#ifdef ZEND_HAS_OOM
	void *trial = ZEND_HAS_OOM() ? NULL : femalloc(size, true);
	if (trial != NULL) {
		efree(trial);
	}
	return trial != NULL && !ZEND_HAS_OOM();
#else
	return true;
#endif
}
