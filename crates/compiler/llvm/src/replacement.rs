//! Replacing a global by one of another type. Each edit frees the old global and the constants
//! that use it, so it takes the module exclusively: no handle can outlive it.

use crate::attribute::AttributeSite;
use crate::builder::Builder;
use crate::handles::{Global, Module, Value};

impl Module {
    /// Gives the variable `name` the initializer that `convert` computes from its current one.
    pub fn retype_variable(
        &mut self,
        name: &str,
        convert: impl for<'m> FnOnce(Value<'m>) -> Value<'m>,
    ) {
        let old = self.get_variable(name).expect("the variable exists");
        let value = convert(old.initializer().expect("the variable is defined"));
        let address_space = old.ty().address_space().expect("a global is a pointer");
        let new = self.add_variable("", value.ty(), address_space);
        new.set_initializer(value);
        ffi!(
            self,
            LLVMSetGlobalConstant(new.raw, old.is_read_only().into())
        );
        transfer_identity(old, new);
        ffi!(self, LLVMDeleteGlobal(old.raw));
    }

    /// Moves the parameter at index `from` of the definition `name` to index `to`, and likewise
    /// the argument of each direct call.
    pub fn move_parameter(&mut self, name: &str, from: usize, to: usize) {
        let old = self.get_function(name).expect("the function exists");
        let mut order = Vec::from_iter(0..old.parameter_count());
        order.remove(from);
        order.insert(to, from);
        let parameters = Vec::from_iter(old.parameters());
        let types = Vec::from_iter(order.iter().map(|&index| parameters[index].ty()));
        let new = self.add_function("", old.return_type().to_signature(&types, false));
        ffi!(
            self,
            LLVMSetFunctionCallConv(new.raw, old.calling_convention())
        );
        let mut sites = vec![[AttributeSite::Function; 2], [AttributeSite::Return; 2]];
        for (new_index, &old_index) in order.iter().enumerate() {
            sites.push([old_index, new_index].map(AttributeSite::Parameter));
        }
        for &[source, target] in &sites {
            (new.get_attributes_at(target)).copy_from(old.get_attributes_at(source));
        }
        for block in old.blocks() {
            ffi!(self, LLVMRemoveBasicBlockFromParent(block.raw));
            ffi!(self, LLVMAppendExistingBasicBlock(new.raw, block.raw));
        }
        for (&index, parameter) in order.iter().zip(new.parameters()) {
            parameter.set_name(&parameters[index].name());
            parameters[index].replace_all_uses(parameter);
        }
        let subprogram = ffi!(self, LLVMGetSubprogram(old.raw));
        ffi!(self, LLVMSetSubprogram(new.raw, subprogram));
        for call in old.call_sites() {
            let arguments = Vec::from_iter(order.iter().map(|&index| call.operand(index)));
            let new_call = Builder::before(*call).call(new, &arguments);
            for &[source, target] in &sites {
                (new_call.get_attributes_at(target)).copy_from(call.get_attributes_at(source));
            }
            call.replace_with(new_call);
        }
        transfer_identity(*old, *new);
        ffi!(self, LLVMDeleteFunction(old.raw));
    }
}

/// Gives `new` the name, linkage, visibility and uses of `old`.
fn transfer_identity<'m>(old: Global<'m>, new: Global<'m>) {
    let name = old.name();
    old.set_name("");
    new.set_name(&name);
    new.set_linkage(old.linkage());
    ffi!(new, LLVMSetVisibility(new.raw, old.visibility().0));
    ffi!(new, LLVMReplaceAllUsesWith(old.raw, new.raw));
}
