#include "shim.h"

#if __has_include("ext/session/php_session.h")
#include "ext/session/php_session.h"
_Static_assert(sizeof(ps_module) == 10 * sizeof(void *)
		&& _Generic(((ps_module *) 0)->s_open, zend_result (*)(void **, const char *, const char *): 1, default: 0),
	"SaveHandler in session.rs is not this PHP's ps_module");
#endif

bool rsipc_is_serializing(void)
{
	return BG(serialize).level != 0 || BG(unserialize).level != 0;
}

unsigned *rsipc_serialize_lock(void)
{
	return &BG(serialize_lock);
}

bool rsipc_is_out_of_memory(void)
{
#ifdef ZEND_HAS_OOM
	return EG(delayed_oom).state == ZEND_OOM_STATE_PENDING;
#else
	return false;
#endif
}

bool rsipc_has_memory_for(size_t size)
{
#ifdef ZEND_HAS_OOM
	void *trial = rsipc_is_out_of_memory() ? NULL : femalloc(size, true);
	if (trial != NULL) {
		efree(trial);
	}
	return trial != NULL && !rsipc_is_out_of_memory();
#else
	return true;
#endif
}
