"""Spares in-process tests work that every request repeats. Each request still crosses TLS and the SDK's serializers."""

from __future__ import annotations

import functools
import gc
import ssl
import weakref

from pyVmomi import SoapAdapter, VmomiSupport

from ansible_collections.gpuops.vsphere.tests.lab.tls import authority

TYPE_LOOKUPS = ("GetCompatibleType", "GetQualifiedWsdlName", "GetWsdlNamespace", "GetWsdlType", "IsChildVersion")


def remember_type_lookups():
    for name in TYPE_LOOKUPS:
        lookup = functools.cache(getattr(VmomiSupport, name))
        for module in (VmomiSupport, SoapAdapter):
            setattr(module, name, lookup)
    for name in ("_GetPropertyList", "_GetPropertyInfo"):
        method = getattr(VmomiSupport.DataObject, name).__func__
        setattr(VmomiSupport.DataObject, name, classmethod(functools.cache(method)))


def _resume_tls_sessions():
    """A context resumes only a session that it verified itself, for the same name. Only the lab's servers accept it."""
    # Resuming saves three quarters of a handshake in TLS 1.2, and next to nothing in 1.3.
    authority().server_context.maximum_version = ssl.TLSVersion.TLSv1_2
    wrap_socket = ssl.SSLContext.wrap_socket
    sessions = weakref.WeakKeyDictionary()

    def resuming(context, sock, *args, **options):
        name = options.get("server_hostname")
        if name is None or "session" in options:
            return wrap_socket(context, sock, *args, **options)
        known = sessions.setdefault(context, {})
        secured = wrap_socket(context, sock, *args, session=known.get(name), **options)
        if secured.version() == "TLSv1.2" and not secured.session_reused:
            known[name] = secured.session
        return secured

    ssl.SSLContext.wrap_socket = resuming


@functools.cache
def take_shortcuts():
    remember_type_lookups()
    _resume_tls_sessions()
    # What collection has loaded lasts to the end, and need not be searched for garbage again and again.
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
