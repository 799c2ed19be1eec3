//! Derived types, as flang 22's constant tables describe them.

use crate::bytes;
use crate::fatal_error::fatal;
use core::ffi::CStr;

/// The maximum nesting depth of types with default initialisation. Recursion would make a kernel's
/// stack size unbounded.
const MAX_NESTING: usize = 8;

/// A bound or a length; a constant, in a type without length parameters.
#[repr(C)]
struct Value {
    genre: u8,
    value: i64,
}

/// A descriptor of a table, with `REST` more bytes.
#[repr(C)]
struct Table<T, const REST: usize> {
    first: *const T,
    header: [u64; 2],
    lower: i64,
    extent: usize,
    rest: [u8; REST],
}

/// The descriptor of a scalar string.
#[repr(C)]
struct Name {
    text: *const u8,
    length: usize,
    rest: u64,
}

#[repr(C)]
pub struct DerivedType {
    bindings: [u8; 64],
    name: Name,
    bytes: usize,
    parameters: [u8; 136],
    components: Table<Component, 24>,
    procedures: [u8; 133],
    needs_no_initialisation: bool,
    needs_no_destruction: bool,
    needs_no_finalisation: bool,
    has_no_defined_assignment: bool,
}

#[repr(C)]
struct Component {
    name: Name,
    genre: u8,
    category: u8,
    kind: u8,
    rank: u8,
    offset: usize,
    length: Value,
    derived: Option<&'static DerivedType>,
    parameters: [u8; 96],
    bounds: Table<[Value; 2], 48>,
    default: *const u8,
}

impl Component {
    const DATA: u8 = 1;
    const COMPLEX: u8 = 3;
    const CHARACTER: u8 = 4;

    #[inline(always)]
    fn count(&self) -> usize {
        (0..self.rank.into()).fold(1, |count, index| {
            // SAFETY: the table has a pair for each dimension.
            let [lower, upper] = unsafe { &*self.bounds.first.add(index) };
            count * (upper.value - lower.value + 1).max(0) as usize
        })
    }

    #[inline(always)]
    fn element_bytes(&self) -> usize {
        let kind = usize::from(self.kind);
        match (self.derived, self.category) {
            (Some(derived), _) => derived.bytes,
            (_, Self::COMPLEX) => 2 * kind,
            (_, Self::CHARACTER) => kind * self.length.value as usize,
            _ => kind,
        }
    }
}

/// An array of objects of one type, and the next component to initialise.
#[derive(Clone, Copy)]
struct ObjectCursor<'a> {
    ty: &'a DerivedType,
    first: *mut u8,
    count: usize,
    next_component: usize,
}

impl DerivedType {
    /// Fails unless objects of this type are trivially copyable and destructible.
    #[inline(always)]
    pub fn require_trivial(&self, entry_point: &CStr) {
        if !(self.needs_no_destruction
            && self.needs_no_finalisation
            && self.has_no_defined_assignment)
        {
            fatal!(
                "%s: type(%.*s) has allocatable components, final procedures or defined assignment, \
                 which are unsupported on the device; assign or deallocate each component",
                entry_point.as_ptr(),
                self.name.length,
                self.name.text,
            );
        }
    }

    #[inline(always)]
    pub fn has_defaults(&self) -> bool {
        !self.needs_no_initialisation
    }

    /// Gives an object's components their default values.
    ///
    /// # Safety
    /// The object is live, and of this type.
    #[inline(never)]
    pub unsafe fn initialise(&self, object: *mut u8) {
        let root = ObjectCursor {
            ty: self,
            first: object,
            count: 1,
            next_component: 0,
        };
        let (mut pending, mut depth) = ([root; MAX_NESTING], 0_usize);
        while let Some(objects) = pending.get_mut(depth) {
            if objects.count == 0 {
                depth = depth.wrapping_sub(1);
                continue;
            }
            if objects.next_component == objects.ty.components.extent {
                objects.first = objects.first.wrapping_add(objects.ty.bytes);
                (objects.count, objects.next_component) = (objects.count - 1, 0);
                continue;
            }
            // SAFETY: the index is below the table's extent.
            let component = unsafe { &*objects.ty.components.first.add(objects.next_component) };
            objects.next_component += 1;
            if component.genre != Component::DATA {
                fatal!(
                    "_FortranAInitialize: component `%.*s` is a pointer or allocatable, \
                     which is unsupported on the device",
                    component.name.length,
                    component.name.text,
                );
            }
            let (first, count) = (
                objects.first.wrapping_add(component.offset),
                component.count(),
            );
            if !component.default.is_null() {
                // SAFETY: the default is a value of the whole component.
                unsafe { bytes::copy(first, component.default, count * component.element_bytes()) }
            } else if let Some(ty) = component.derived.filter(|ty| ty.has_defaults()) {
                depth += 1;
                let Some(inner) = pending.get_mut(depth) else {
                    fatal!(
                        "_FortranAInitialize: nesting depth %llu of types with default initialisation \
                         exceeds the limit of %llu; flatten the type, or assign the values explicitly",
                        MAX_NESTING + 1,
                        MAX_NESTING,
                    );
                };
                *inner = ObjectCursor {
                    ty,
                    first,
                    count,
                    next_component: 0,
                };
            }
        }
    }
}

const _: () = assert!(size_of::<DerivedType>() == 440 && size_of::<Component>() == 256);
