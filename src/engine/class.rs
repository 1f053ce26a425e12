//! Final PHP classes whose objects each carry one Rust value.

use std::cell::OnceCell;
use std::ffi::c_int;
use std::mem::{offset_of, zeroed};
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use rsipc_core::{Error, ErrorKind, Result};

use super::Zval;
use super::bailout;
use super::call::unconstructed;
use super::exceptions::guarded;
use super::ffi::{self, zend_class_entry, zend_object, zend_object_handlers};
use super::function::{Function, Type};
use super::output::{Output, owned_object};

/// The state is shared with callbacks and signal handlers, so methods take `&self`. The cycle
/// collector cannot see a zval in it: keep none there that could refer to an object.
pub trait Class: Sized + 'static {
    const NAME: &'static str;
    /// The return type that a method declares when it returns such an object.
    const DECLARED_AS: &'static str = Self::NAME;
    const INTERFACES: &'static [Interface] = &[];
    /// What `clone` does, if it is allowed.
    const CLONE: Option<fn(&Self) -> Result<Self>> = None;

    /// Each class returns a `static` of its own, since Rust has no generic statics.
    fn registration() -> &'static Registration;

    /// Without a constructor among them, only an [`Instance`] makes an object.
    fn methods() -> Vec<Function>;
}

#[derive(Clone, Copy)]
pub enum Interface {
    Countable,
    Iterator,
    IteratorAggregate,
}

/// A class's entry and object handlers, set when the module starts.
pub struct Registration {
    entry: AtomicPtr<zend_class_entry>,
    handlers: AtomicPtr<zend_object_handlers>,
}

impl Registration {
    pub const fn new() -> Self {
        Self { entry: AtomicPtr::new(null_mut()), handlers: AtomicPtr::new(null_mut()) }
    }
}

/// The memory of a PHP object of class `T`.
#[repr(C)]
struct NativeObject<T> {
    state: OnceCell<T>,
    /// Last, because PHP puts the properties behind it.
    header: zend_object,
}

impl<T> NativeObject<T> {
    const OFFSET: usize = offset_of!(Self, header);

    #[inline]
    fn state(header: *mut zend_object) -> *mut OnceCell<T> {
        header.wrapping_byte_sub(Self::OFFSET).cast()
    }
}

#[inline]
pub(super) fn cell_of<T: Class>(value: &Zval) -> Option<&OnceCell<T>> {
    // SAFETY: the type says which member is set, and then the class is compared.
    unsafe {
        let is_one = ffi::type_of(value) == ffi::IS_OBJECT
            && (*value.value.obj).ce == T::registration().entry.load(Relaxed);
        is_one.then(|| cell_of_unchecked(value))
    }
}

/// # Safety
/// `value` must be an object of the class `T`.
#[inline(always)]
pub(super) unsafe fn cell_of_unchecked<T: Class>(value: &Zval) -> &OnceCell<T> {
    // SAFETY: only `create::<T>` makes objects of this class, and `value` keeps this one alive.
    unsafe { &*NativeObject::state(value.value.obj) }
}

/// `None` unless `value` is a constructed object of this class.
#[inline]
pub fn state_of<T: Class>(value: &Zval) -> Option<&T> {
    cell_of(value)?.get()
}

/// A result that becomes a new object.
pub struct Instance<T>(pub T);

impl<T: Class> Output for Instance<T> {
    const TYPE: Type = Type::class(T::DECLARED_AS);

    fn into_zval(self) -> Zval {
        // SAFETY: the class is registered, and the new object's one reference goes to the zval.
        unsafe {
            let entry = T::registration().entry.load(Relaxed);
            let Some(object) = bailout::try_call(|| create::<T>(entry)) else {
                bailout::keep_until_request_ends(Rc::new(self.0));
                bailout::unwind();
            };
            NativeObject::state(object).write(OnceCell::from(self.0));
            owned_object(object)
        }
    }
}

/// Proof that the module is starting, the only time at which classes can be registered.
pub struct Startup(pub(super) ());

impl Startup {
    pub(super) fn declare(
        &self,
        name: &str,
        parent: *mut zend_class_entry,
        methods: &[Function],
    ) -> *mut zend_class_entry {
        // SAFETY: this is INIT_CLASS_ENTRY and its registration, at start-up.
        unsafe {
            let mut template: zend_class_entry = zeroed();
            template.name = ffi::interned(name);
            template.info.internal.builtin_functions = Function::table(methods);
            let entry = ffi::zend_register_internal_class_ex(&mut template, parent);
            Function::mark_sensitive_parameters(methods, &raw const (*entry).function_table);
            entry
        }
    }

    pub fn register<T: Class>(&self) {
        const { assert!(align_of::<NativeObject<T>>() <= 8, "PHP's allocator aligns no further") };
        let methods = T::methods();
        let entry = self.declare(T::NAME, null_mut(), &methods);
        // SAFETY: at start-up the engine's own classes exist, and no request can see this one.
        let mut handlers = unsafe {
            (*entry).ce_flags |= ffi::ZEND_ACC_FINAL
                | ffi::ZEND_ACC_NOT_SERIALIZABLE
                | ffi::ZEND_ACC_NO_DYNAMIC_PROPERTIES;
            (*entry).__bindgen_anon_2.create_object = Some(create::<T>);
            for interface in T::INTERFACES {
                let interface = match interface {
                    Interface::Countable => ffi::zend_ce_countable,
                    Interface::Iterator => ffi::zend_ce_iterator,
                    Interface::IteratorAggregate => ffi::zend_ce_aggregate,
                };
                ffi::zend_do_implement_interface(entry, interface);
            }
            ffi::std_object_handlers
        };
        handlers.offset = NativeObject::<T>::OFFSET as c_int;
        handlers.free_obj = Some(free::<T>);
        handlers.clone_obj = T::CLONE.and(Some(clone::<T>));
        handlers.compare = Some(compare);
        if !methods.iter().any(Function::is_constructor) {
            handlers.get_constructor = Some(refuse_new::<T>);
        }
        T::registration().handlers.store(Box::leak(Box::new(handlers)), Relaxed);
        T::registration().entry.store(entry, Relaxed);
    }
}

unsafe extern "C" fn create<T: Class>(entry: *mut zend_class_entry) -> *mut zend_object {
    // SAFETY: the allocation fits an `NativeObject<T>`, and both its parts are initialised here.
    unsafe {
        let object = ffi::allocate(size_of::<NativeObject<T>>()).cast::<NativeObject<T>>();
        (&raw mut (*object).state).write(OnceCell::new());
        let header = &raw mut (*object).header;
        ffi::zend_object_std_init(header, entry);
        (*header).handlers = T::registration().handlers.load(Relaxed);
        header
    }
}

unsafe extern "C" fn free<T: Class>(object: *mut zend_object) {
    // SAFETY: PHP frees an object once, when no method of it can run again. The cell is left
    // empty for the objects that are freed after it at shutdown.
    unsafe {
        let state = (*NativeObject::<T>::state(object)).take();
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(state)));
        ffi::zend_object_std_dtor(object);
    }
    bailout::resume_if_pending();
}

unsafe extern "C" fn clone<T: Class>(original: *mut zend_object) -> *mut zend_object {
    // SAFETY: both objects are of this class, and PHP releases the copy if this throws.
    unsafe {
        let copy = create::<T>((*original).ce);
        guarded(|| {
            let state =
                (*NativeObject::<T>::state(original)).get().ok_or_else(unconstructed::<T>)?;
            let duplicate = T::CLONE.expect("the handler is set only with this");
            NativeObject::state(copy).write(OnceCell::from(duplicate(state)?));
            Ok(())
        });
        copy
    }
}

/// Having no properties, any two objects would otherwise be `==`.
unsafe extern "C" fn compare(left: *mut ffi::zval, right: *mut ffi::zval) -> c_int {
    // SAFETY: PHP passes two live values, and has already seen that they are not one object.
    unsafe {
        if (*left).is_object() && (*right).is_object() {
            return ffi::ZEND_UNCOMPARABLE as c_int;
        }
        ffi::zend_std_compare_objects(left, right)
    }
}

unsafe extern "C" fn refuse_new<T: Class>(_: *mut zend_object) -> *mut ffi::zend_function {
    guarded(|| {
        Err(Error::new(ErrorKind::Misuse, format!("Cannot construct an {} directly", T::NAME)))
    });
    null_mut()
}
