from mailyard.delivery.lanes import PERSONAL
from mailyard.mailboxes.sending.model import TOPIC
from mailyard.stores.bus import Message
from mailyard.stores.ledger.deliveries import Claim, Settlement, State, Ticket
from mailyard.usage.meter import month_of
from tests.support.feedback import learn
from tests.support.mailboxes import drain
from tests.support.outbox import GRACE, post, post_outside, send


def test_a_send_counts_though_its_dispatcher_died_and_the_outbox_finished_it(yard, clock, ada):
    send(yard, ada, GRACE)
    post(yard)
    post(yard)
    waiting = []
    drain(yard, PERSONAL.topic, waiting.append)
    [message] = waiting
    ledger, ticket = yard.stores.deliveries, Ticket("tok", "dead", clock())
    ledger.exchange([], [Claim(message.key, GRACE, 1)], ticket)
    ledger.exchange([Settlement(message.key, GRACE, "tok", State.SENT, "250 Ok")], [], ticket)
    yard.sending.handle(Message(TOPIC, message.key))  # A repeat, as after the outbox's own crash.
    yard.stores.bus.publish([message])
    post_outside(yard)
    learn(yard)
    assert yard.usage.meter.month(ada.tenant_id, month_of(clock())).sends == 1
