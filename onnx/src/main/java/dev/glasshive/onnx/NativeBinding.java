package dev.glasshive.onnx;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxTensorLike;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import com.sun.jna.Function;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/**
 * Holds every use of what is outside ONNX Runtime's public Java API, which has three gaps: it cannot build UINT16,
 * UINT32 or UINT64 inputs; it corrupts strings that hold NUL, 4-byte UTF-8 or other bytes than UTF-8; and it refuses an
 * input that overrides an initializer. The binding's private methods close the first and the third, and the C function
 * table the second. ONNX Runtime promises none of that, so it is tried at start, where an upgrade fails loudly.
 */
final class NativeBinding {
    private static final String CHECKED_VERSION = "1.28.";

    // Slots in the C function table, which only ever grows at its end.
    private static final int GET_ERROR_MESSAGE = 2;
    private static final int GET_STRING_TENSOR_DATA_LENGTH = 53;
    private static final int GET_STRING_TENSOR_CONTENT = 54;
    private static final int RELEASE_STATUS = 93;
    private static final int GET_RESIZED_STRING_TENSOR_ELEMENT_BUFFER = 252;

    private static final Class<?> RUNTIME = bindingClass("OnnxRuntime");
    private static final MethodHandle CREATE_FROM_BUFFER = method(OnnxTensor.class, "createTensorFromBuffer");
    private static final MethodHandle CREATE_STRINGS = method(OnnxTensor.class, "createStringTensor");
    private static final MethodHandle RELEASE = method(OnnxTensor.class, "close");
    private static final MethodHandle RUN = MethodHandles.dropReturn(method(OrtSession.class, "run"));
    private static final Field SESSION_HANDLE = field(OrtSession.class, "nativeHandle");
    private static final Field OPTIONS_HANDLE = field(OrtSession.RunOptions.class, "nativeHandle");
    private static final Field TENSOR_HANDLE = field(OnnxTensorLike.class, "nativeHandle");

    private final long api;
    private final long allocator;
    private final Function stringsLength;
    private final Function stringsContent;
    private final Function resizeString;

    /** The private release method ignores its receiver but needs one. */
    private final OnnxTensor anyTensor;

    NativeBinding(OrtEnvironment environment) throws OrtException {
        if (!environment.getVersion().startsWith(CHECKED_VERSION)) {
            throw new LinkageError(
                    "written for ONNX Runtime " + CHECKED_VERSION + "x, not " + environment.getVersion());
        }
        anyTensor = OnnxTensor.createTensor(environment, new int[1]);
        try {
            api = field(RUNTIME, "ortApiHandle").getLong(null);
            allocator = field(OnnxTensorLike.class, "allocatorHandle").getLong(anyTensor);
            deleteUnusedFolder((Path) field(RUNTIME, "tempDirectory").get(null));
        } catch (IllegalAccessException e) {
            throw new LinkageError("the binding's fields are closed", e);
        }
        stringsLength = function(GET_STRING_TENSOR_DATA_LENGTH);
        stringsContent = function(GET_STRING_TENSOR_CONTENT);
        resizeString = function(GET_RESIZED_STRING_TENSOR_ELEMENT_BUFFER);
        checkStrings();
    }

    /** Whether the binding hands this name or path to the runtime unharmed; it encodes them in modified UTF-8. */
    static boolean passesIntact(String text) {
        return text.chars().noneMatch(c -> c == 0 || Character.isSurrogate((char) c));
    }

    /** The runtime's own words, on one line and without the places in its C++ source. */
    static String describe(OrtException failure) {
        return String.valueOf(failure.getMessage())
                .replaceFirst("^Error code - \\w+ - message: ", "")
                .replaceFirst("^Load model from .*? failed:", "")
                .replaceAll("/onnxruntime_src/\\S+:\\d+ (?:[^(]*\\([^)]*\\)(?: const)?(?: \\[with [^]]*])? )?", "")
                .replaceAll("\\s+", " ")
                .strip();
    }

    /** A tensor over {@code tensor}'s bytes, which lie in {@code direct} at {@code offset}. */
    long wrap(ByteBuffer direct, int offset, Tensor tensor) throws OrtException {
        try {
            return (long) CREATE_FROM_BUFFER.invokeExact(
                    api,
                    allocator,
                    (Buffer) direct,
                    offset,
                    (long) tensor.byteSize(),
                    tensor.shape(),
                    ElementTypes.bindingNumber(tensor.type()));
        } catch (Throwable e) {
            throw rethrown(e);
        }
    }

    long createStrings(Tensor tensor) throws OrtException {
        Object[] empties = new String[tensor.elementCount()];
        Arrays.fill(empties, "");
        long handle;
        try {
            handle = (long) CREATE_STRINGS.invokeExact(api, allocator, empties, tensor.shape());
        } catch (Throwable e) {
            throw rethrown(e);
        }
        try {
            ByteBuffer data = tensor.data();
            long[] address = new long[1];
            for (long index = 0; data.hasRemaining(); index++) {
                byte[] value = new byte[data.getInt()];
                data.get(value);
                if (value.length > 0) {
                    call(resizeString, handle, index, (long) value.length, address);
                    new Pointer(address[0]).write(0, value, 0, value.length);
                }
            }
            return handle;
        } catch (OrtException | RuntimeException | Error e) {
            release(handle);
            throw e;
        }
    }

    void release(long tensorHandle) {
        try {
            RELEASE.invokeExact(anyTensor, api, tensorHandle);
        } catch (Throwable e) {
            throw new IllegalStateException("cannot release a tensor", e);
        }
    }

    /** Fills {@code outputs}, which the caller closes. */
    void run(
            OrtSession session,
            OrtSession.RunOptions options,
            String[] inputNames,
            long[] inputs,
            List<String> outputNames,
            OnnxValue[] outputs)
            throws OrtException {
        try {
            RUN.invokeExact(
                    session,
                    api,
                    SESSION_HANDLE.getLong(session),
                    allocator,
                    inputNames,
                    inputs,
                    (long) inputs.length,
                    outputNames.toArray(new String[0]),
                    (long) outputs.length,
                    outputs,
                    new long[outputs.length],
                    OPTIONS_HANDLE.getLong(options));
        } catch (Throwable e) {
            throw rethrown(e);
        }
    }

    /** The length of all of a tensor's strings together. */
    long stringBytes(OnnxTensor tensor) throws OrtException {
        return stringBytes(handleOf(tensor));
    }

    /** A tensor's strings, each after its length. {@code total} is its {@link #stringBytes}. */
    ByteBuffer readStrings(OnnxTensor tensor, long total) throws OrtException {
        return readStrings(handleOf(tensor), Math.toIntExact(tensor.getInfo().getNumElements()), total);
    }

    private long stringBytes(long handle) throws OrtException {
        long[] length = new long[1];
        call(stringsLength, handle, length);
        return length[0];
    }

    private ByteBuffer readStrings(long handle, int count, long total) throws OrtException {
        long[] starts = new long[count];
        byte[] text = new byte[Math.toIntExact(Math.max(1, total))];
        call(stringsContent, handle, text, total, starts, (long) count);
        ByteBuffer framed = ByteBuffer.allocate(Math.toIntExact(total + (long) count * Integer.BYTES))
                .order(ByteOrder.LITTLE_ENDIAN);
        for (int i = 0; i < count; i++) {
            int length = (int) ((i + 1 < count ? starts[i + 1] : total) - starts[i]);
            framed.putInt(length).put(text, (int) starts[i], length);
        }
        return framed.flip();
    }

    private void checkStrings() throws OrtException {
        byte[] awkward = {6, 0, 0, 0, (byte) 0xF0, (byte) 0x9F, (byte) 0x90, (byte) 0x9D, 0, (byte) 0xFF, 0, 0, 0, 0};
        Tensor probe = new Tensor("probe", DataType.BYTES, new long[] {2}, ByteBuffer.wrap(awkward));
        long handle = createStrings(probe);
        try {
            if (!readStrings(handle, 2, stringBytes(handle)).equals(probe.data())) {
                throw new LinkageError("strings do not survive the runtime's C interface");
            }
        } finally {
            release(handle);
        }
    }

    private Function function(int slot) {
        return Function.getFunction(new Pointer(api).getPointer((long) slot * Native.POINTER_SIZE));
    }

    private void call(Function function, Object... arguments) throws OrtException {
        Pointer status = function.invokePointer(arguments);
        if (status != null) {
            String message = function(GET_ERROR_MESSAGE).invokeString(new Object[] {status}, false);
            function(RELEASE_STATUS).invokeVoid(new Object[] {status});
            throw new OrtException(message);
        }
    }

    /** The binding makes a temporary folder even if it unpacks nothing, and deletes it only on a clean exit. */
    private static void deleteUnusedFolder(Path folder) {
        folder.toFile().delete();
    }

    private static long handleOf(OnnxTensor tensor) {
        try {
            return TENSOR_HANDLE.getLong(tensor);
        } catch (IllegalAccessException e) {
            throw new LinkageError("the binding's fields are closed", e);
        }
    }

    private static OrtException rethrown(Throwable failure) {
        if (failure instanceof Error error) {
            throw error;
        }
        if (failure instanceof OrtException fromRuntime) {
            return fromRuntime;
        }
        throw new IllegalStateException(failure);
    }

    private static Class<?> bindingClass(String name) {
        try {
            return Class.forName("ai.onnxruntime." + name);
        } catch (ClassNotFoundException e) {
            throw new LinkageError("the binding has no class " + name, e);
        }
    }

    private static MethodHandle method(Class<?> owner, String name) {
        for (Method method : owner.getDeclaredMethods()) {
            if (method.getName().equals(name) && Modifier.isNative(method.getModifiers())) {
                method.setAccessible(true);
                try {
                    return MethodHandles.lookup().unreflect(method);
                } catch (IllegalAccessException e) {
                    throw new LinkageError("the binding's method " + name + " is closed", e);
                }
            }
        }
        throw new LinkageError("the binding has no native method " + name);
    }

    private static Field field(Class<?> owner, String name) {
        try {
            Field field = owner.getDeclaredField(name);
            field.setAccessible(true);
            return field;
        } catch (NoSuchFieldException e) {
            throw new LinkageError("the binding has no field " + name, e);
        }
    }
}
