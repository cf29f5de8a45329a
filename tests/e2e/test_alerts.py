"""Alerts about made-up cards, from the agent's look to the receiver."""

import pytest

from harness import Pool, eventually
from receivers import Alertmanager, Hooks, MailServer, add_receiver, state_of
from test_bad_input import fill
from test_health import Site


@pytest.mark.root
def test_a_failed_card_and_its_clearing_reach_mail_and_an_alertmanager_once(sandbox):
    site, hooks, mail = Site(sandbox), Hooks(sandbox), MailServer(sandbox)
    gpuyard = site.gpuyard
    alertmanager = Alertmanager(sandbox, f"{hooks.url}/plain/onward")
    gpuyard.apply("{kind: User, name: zhao, role: admin, email: zhao@example.edu}\n---\n"
                  "{kind: User, name: li, email: li@example.edu}")
    mail.add_to(gpuyard, severity="critical")
    add_receiver(gpuyard, "am", "alertmanager", alertmanager.url, severity="critical")
    add_receiver(gpuyard, "a-dead-one", "webhook", f"{hooks.url}/hanging/x")

    def all_sent_since(moment):
        return all((state["last_sent"] or 0) > moment and not state["waiting"]
                   for state in (state_of(gpuyard, "mail"), state_of(gpuyard, "am")))

    site.change(1, health="failed")
    eventually(lambda: all_sent_since(0) and hooks["onward"], "the alert to arrive")
    (alert,) = gpuyard.json("alerts")
    (firing,) = alertmanager.firing()
    assert firing["labels"] == {"alertname": "GpuyardCardFailed", "severity": "critical",
                                "cluster": "default", "node": "n", "card": "1", "model": "X1",
                                "uuid": "X1-1"}
    assert firing["annotations"]["summary"] == alert["summary"]
    gpuyard("preferences", "--notices", "none")  # its commit follows that of what was sent

    site.pool.crash_and_restart()
    eventually(lambda: alertmanager.firing()[0]["updatedAt"] > firing["updatedAt"],
               "the new server to keep the alert alive")
    gpuyard.node_when("n", "online")
    assert gpuyard.json("alerts") == [alert]

    site.change(1, health="ok")
    eventually(lambda: len(mail.mails) > 1 and len(hooks["onward"]) > 1, "the clearing")
    cleared = next(one for one in gpuyard.json("alerts", "--all") if one["id"] == alert["id"])
    eventually(lambda: all_sent_since(cleared["cleared_at"]))
    assert [(one.recipients, one["Subject"]) for one in mail.mails] == [
        (["zhao@example.edu"], f"[gpuyard] {state}: {alert['summary']}")
        for state in ("Critical", "Cleared")]
    assert [one["status"] for one in hooks["onward"]] == ["firing", "resolved"]
    assert alertmanager.firing() == []
    assert state_of(gpuyard, "a-dead-one")["waiting"] == 2


def test_a_silence_holds_an_alert_back_and_a_lost_node_clears_none_of_its_cards(sandbox):
    site, hooks = Site(sandbox), Hooks(sandbox)
    gpuyard = site.gpuyard
    gpuyard.apply("{kind: Cluster, name: default, lost_after: 15s}")
    add_receiver(gpuyard, "hook", "webhook", f"{hooks.url}/plain/hook", language="zh")
    for flags, complaint, status in (
            (["--for", "0s"], "from 1s to 365d", 2), ([], "--for 2h", 2),
            (["--for", "1h", "--kind", "card_faild"], "card_failed", 2),
            (["--for", "1h", "--node", "m"], "no node", 1)):
        assert complaint in gpuyard.refusal("silence", "create", *flags, status=status)
    silence = gpuyard.json("silence", "create", "--kind", "card_failed", "--node", "n",
                           "--for", "2h", "--note", "被更换")
    assert gpuyard.json("silence", "list") == [silence]

    site.listing.write_text("[]")
    eventually(lambda: len(gpuyard.json("alerts")) == 2, "the cards to be missed")
    site.agent.process.kill()
    eventually(lambda: hooks["hook"], "the node to be lost")
    assert [(one["kind"], one["card"], one["silenced_by"]) for one in gpuyard.json("alerts")] == [
        ("node_lost", None, None), ("card_failed", 1, silence["id"]),
        ("card_failed", 0, silence["id"])]
    assert len(list(site.pool.api.pages("alerts?limit=2"))) == 2
    assert "Node n of cluster default is lost" in gpuyard("alerts").stdout

    gpuyard("silence", "end", silence["id"])
    assert "no silence" in gpuyard.refusal("silence", "end", silence["id"])
    eventually(lambda: len(hooks["hook"]) > 1, "what was held back")
    lost, cards = (message["subject"] for message in hooks["hook"])
    assert lost == "[gpuyard] 【严重】集群 default 的节点 n 失联"
    assert cards.startswith("[gpuyard] 【严重】节点 n 的 0、1 号卡（X1）故障：已掉卡")


@pytest.mark.root
@pytest.mark.long
def test_full_disks_are_told_of_even_when_the_server_can_store_nothing(sandbox):
    servers, nodes, hooks = sandbox.tmpfs("32m"), sandbox.tmpfs("32m"), Hooks(sandbox)
    pool = Pool(sandbox, "server", data=servers / "pool")
    pool.agent("n", data=nodes / "agent")
    add_receiver(pool.admin, "hook", "webhook", f"{hooks.url}/plain/hook")

    def told():
        return [(alert["kind"], alert["node"], bool(alert["cleared_at"]))
                for message in hooks["hook"] for alert in message["alerts"]]

    fillers = [fill(nodes)]
    eventually(told, "the node's disk")
    fillers.append(fill(servers))
    eventually(lambda: len(told()) > 1, "the server's disk")
    for filler in fillers:
        filler.unlink()
    eventually(lambda: len(told()) > 3, "their clearing")
    assert told()[:2] == [("disk_full", "n", False), ("disk_full", None, False)]
    assert set(told()[2:]) == {("disk_full", "n", True), ("disk_full", None, True)}
