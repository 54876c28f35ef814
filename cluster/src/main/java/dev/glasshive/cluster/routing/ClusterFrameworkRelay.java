package dev.glasshive.cluster.routing;

import com.google.protobuf.ByteString;
import com.google.protobuf.BytesValue;
import dev.glasshive.cluster.leader.Leadership;
import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.membership.NodeLink;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.wire.RelayedCall;
import dev.glasshive.common.Text;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.FrameworkRelay;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Relays a framework's call to the node that has the framework's event stream. */
public record ClusterFrameworkRelay(MemberList members, Leadership leadership) implements FrameworkRelay {
    private static final Duration TIMEOUT = Duration.ofMinutes(30);

    @Override
    public String nodeId() {
        return members.selfId();
    }

    @Override
    public boolean leads() {
        return leadership.leads();
    }

    @Override
    public boolean isMember(String id) {
        return members.link(id) != null;
    }

    @Override
    public CompletableFuture<byte[]> relay(String id, byte[] json, @Nullable String streamId) {
        RelayedCall.Builder call = RelayedCall.newBuilder().setJson(ByteString.copyFrom(json));
        Optional.ofNullable(streamId).ifPresent(call::setStreamId);
        NodeLink link = members.link(id);
        Refusal unreachable = Refusal.rejected(
                "the node " + Text.quote(id) + ", which has the framework's stream, does not answer; subscribe again");
        if (link == null || !link.isUsable()) {
            return CompletableFuture.failedFuture(unreachable);
        }
        return link.ask(NodeMethod.FRAMEWORK_CALL, call.build(), BytesValue.parser(), TIMEOUT)
                .thenApply(reply -> reply.getValue().toByteArray())
                .exceptionallyCompose(failure -> CompletableFuture.failedFuture(
                        failure.getCause() instanceof Refusal refusal ? refusal : unreachable));
    }
}
