package dev.glasshive.cluster;

import dev.glasshive.common.Text;
import dev.glasshive.rpc.Agent;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The cluster's members and its leader, as etcd has last told this node. It changes under the lock of the {@link ClusterWatch}. */
final class MemberList {
    private static final Logger LOG = LoggerFactory.getLogger(MemberList.class);

    private final Agent agent;
    private final Map<String, NodeLink> links = new ConcurrentHashMap<>();
    private volatile String leader = "";

    MemberList(Agent agent) {
        this.agent = agent;
    }

    /** Null if it is no member. */
    @Nullable
    NodeLink link(String id) {
        return links.get(id);
    }

    /** This node's own is among them. */
    Collection<NodeLink> links() {
        return links.values();
    }

    /** Empty if there is none. */
    String leader() {
        return leader;
    }

    /** Null if there is none, or it does not answer. */
    @Nullable
    NodeLink leaderLink() {
        NodeLink link = links.get(leader);
        return link != null && link.isUsable() ? link : null;
    }

    void setLeader(String id) {
        if (!id.equals(leader) && !id.isEmpty()) {
            LOG.info("the cluster's leader is {}", Text.quote(id));
        }
        leader = id;
    }

    void add(Member member) {
        links.put(member.id(), new NodeLink(member, agent));
        LOG.info("the node {} at {} is in the cluster", Text.quote(member.id()), member.address());
    }

    /** False if it was no member. */
    boolean remove(String id) {

        NodeLink link = links.remove(id);
        if (link != null) {
            link.close();
            LOG.info("the node {} has left the cluster", Text.quote(id));
        }
        return link != null;
    }
}
