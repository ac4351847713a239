import pytest

from mailyard.campaigns.model import Content, Definition
from mailyard.campaigns.schedule import Once
from mailyard.errors import Invalid
from mailyard.templates.drafts import Variant
from mailyard.templates.localised import Localised
from mailyard.templates.model import TemplateVersion
from mailyard.templates.source import Source
from tests.support.feedback import answer
from tests.support.sending import SENDER
from tests.support.templates import contact

VARIANTS = [Variant(locale=tag, html=tag, text=tag) for tag in ("de", "de-CH", "en-GB", "pt-BR", "zh-CN")]
VERSION = TemplateVersion(
    "", 1, "Hi", '<html lang="en">', "Hi", False, (*VARIANTS, Variant(locale="fr", text="a"))
)


@pytest.mark.parametrize(
    ("attributes", "locale"),
    [
        ({"locale": "de"}, "de"),
        ({"Language": " DE_at "}, "de"),
        ({"lang": "de_CH.UTF-8"}, "de-CH"),
        ({"locale": "de-CH,de;q=0.9"}, "de-CH"),
        ({"language": "de", "locale": "pt-br"}, "pt-BR"),
        ({"language": "de", "locale": "n/a"}, "de"),
        ({"locale": "pt"}, "pt-BR"),
        ({"locale": "zh-Hans"}, "zh-CN"),
        ({"locale": "zh-TW"}, None),
        ({"locale": "en-US"}, None),
        ({"locale": "fr"}, None),
        ({"locale": ["de"]}, None),
        ({}, None),
    ],
)
def test_a_contact_gets_the_nearest_variant_that_has_html(attributes, locale):
    assert Localised(VERSION, lambda one: one.locale).pick(contact(**attributes)) == locale


def schedule(sending, german):
    readers = [
        {"email": f"{tag}@example.org", "attributes": {"Language": tag, "n": 0}} for tag in ("de_DE", "it")
    ]
    variant = Variant(locale="de", subject="Hallo", source=Source(german, preheader="Neu"))
    yard, tenant_id = sending.yard, sending.tenant_id
    template = yard.templates.create(tenant_id, "News", "Hello", "<p>English</p>", variants=[variant])
    content = Content(SENDER, template.id, (sending.make_list(readers),), ())
    yard.campaigns.create(tenant_id, Definition("News", content), Once(yard.clock()))
    return content.list_ids[0]


def test_a_campaign_sends_each_their_own_with_the_postal_address(sending):
    sending.yard.brands.update(sending.tenant_id, postal_address="1 Quay Street\nHull")
    schedule(sending, "<p>Deutsch</p>")
    german, other = (email for _, email in sorted(answer(sending).items()))
    assert (german.subject, other.subject) == ("Hallo", "Hello")
    assert "".join(german.text).startswith("Deutsch")
    assert "Neu" in "".join(german.html)
    assert all(
        "1 Quay Street, Hull" in "".join(part) for one in (german, other) for part in (one.html, one.text)
    )


def test_the_browser_shows_the_variant_that_was_sent_after_the_locale_has_changed(sending, visitor):
    list_id = schedule(sending, "<p>Deutsch</p>")
    emails = answer(sending)
    swapped = zip(sorted(emails), ("it", "de"), strict=True)
    changes = [{"email": address, "attributes": {"Language": tag}} for address, tag in swapped]
    assert sending.yard.contacts.append(sending.tenant_id, list_id, changes).updated == 2
    for (_, email), words in zip(sorted(emails.items()), ("Deutsch", "English"), strict=True):
        assert words in visitor.get(email.unsubscribe_url.replace("/u/", "/m/")).text


@pytest.mark.parametrize(
    ("german", "cause"),
    [
        ("{{ vorname }}", "Unknown variable vorname"),
        ("{{ 1 / contact.attributes.n }}", "This happens for de_"),
    ],
)
def test_a_fault_in_a_variant_stops_the_scheduling(sending, german, cause):
    with pytest.raises(Invalid, match=f"(?i)^In the de variant: HTML, line 1: .*{cause}"):
        schedule(sending, german)
