package dev.glasshive.rpc;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import java.net.ProtocolException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The calling end of a connection. */
final class ClientConnection extends Connection {
    private final Peer peer;
    private final Map<Long, OutgoingCall> unanswered = new HashMap<>();
    private long lastId;

    ClientConnection(Agent agent, Channel channel, Peer peer) {
        super(agent, channel);
        this.peer = peer;
    }

    @Override
    RpcMetrics.Traffic traffic() {
        return peer.traffic;
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        send(new Frame(Frame.Type.HELLO, 0, 0, 0, Message.ofText(agent.settings.name())), () -> {});
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        peer.close();
        List<OutgoingCall> cutOff = List.copyOf(unanswered.values());
        unanswered.clear();
        cutOff.forEach(call -> call.settle(null, disconnected()));
    }

    @Override
    void take(Frame frame, boolean whole) throws ProtocolException {
        boolean isAnswer = frame.type() == Frame.Type.REPLY || frame.type() == Frame.Type.ERROR;
        OutgoingCall call = isAnswer ? unanswered.remove(frame.callId()) : null;
        if (call == null) {
            throw new ProtocolException("a " + frame.type() + " frame answers no call");
        }
        if (!whole) {
            call.settle(null, new RpcException(RpcException.Reason.OVERLOADED, "there is no memory for the reply"));
        } else if (frame.type() == Frame.Type.ERROR) {
            call.settle(null, new RpcException(frame.reason(), frame.message().text()));
        } else {
            call.settle(frame.message(), null);
        }
    }

    /** Sends a request. Call this on the event loop. */
    void start(OutgoingCall call, int method, Message request, Runnable written) {
        try {
            call.id = ++lastId;
            send(new Frame(Frame.Type.REQUEST, method, call.id, call.remainingNanos(), request), written);
        } catch (OutOfMemoryError e) {
            written.run();
            later(() -> call.settle(null, RpcException.of(e)));
            return;
        }
        if (channel.isActive()) {
            unanswered.put(call.id, call);
        } else {
            later(() -> call.settle(null, disconnected()));
        }
    }

    /**
     * Sends a cancellation or a recall. It always follows the request, even one that has yet to reach the event loop.
     */
    void sendAfterRequest(OutgoingCall call, Frame.Type type, RpcException.Reason reason) {
        later(() -> {
            if (unanswered.containsKey(call.id)) {
                send(new Frame(type, reason.ordinal(), call.id, 0, Message.EMPTY), () -> {});
            }
        });
    }

    private RpcException disconnected() {
        return new RpcException(RpcException.Reason.DISCONNECTED, "the connection with " + peer.name() + " has closed");
    }
}
