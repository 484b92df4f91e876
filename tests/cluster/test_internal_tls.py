"""TLS from the orchestrator to the extractor, retriever and learner."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from lookalike import NewImage
from lookalike_services.core.errors import Reason, ServiceError, StartError
from lookalike_services.internal.v1.extractor_pb2 import PrepareRequest, PrepareResponse
from lookalike_services.internal.v1.extractor_pb2_grpc import ExtractorServiceStub
from lookalike_services.runtime.calls import Call, current_call
from lookalike_services.runtime.peers import Peer
from lookalike_services.runtime.settings import Settings
from tests.certificates import write_certificates
from tests.cluster.deployment import INTERNAL_KEY, Deployment
from tests.pictures import picture

NAME = "services.test"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return write_certificates(tmp_path_factory.mktemp("internal"), NAME, "extractor.test")


@pytest.fixture(scope="module")
def services(tmp_path_factory, new_redis, authority):
    """All with the same settings, as from one file of variables. Each has passed its probe."""
    folder = tmp_path_factory.mktemp("tls")
    settings = {
        "internal_tls_cert": authority / "tls.crt",
        "internal_tls_key": authority / "tls.key",
        "internal_ca": authority / "ca.crt",
        "internal_tls_name": NAME,
    }
    with closing(Deployment(folder, new_redis(clustered=False).url, **settings)) as running:
        running.admit(
            running.launch("extractor", "extractor"),
            *running.launch_learners(1),
            *running.launch_retrievers(1),
            running.launch_orchestrator(1, learner_shards=1),
        )
        yield running


def prepare(target, **settings):
    """Calls an extractor as an orchestrator with these settings does."""
    settings = Settings(internal_key=INTERNAL_KEY, **settings)
    peer = Peer("extractor", target, ExtractorServiceStub, settings)
    with current_call.set(Call("test", SimpleNamespace(time_remaining=lambda: 60))):
        return peer.call(peer.stub.Prepare, PrepareRequest())


def refusal(target, **settings):
    with pytest.raises(ServiceError) as caught:
        prepare(target, **settings)
    assert caught.value.reason is Reason.SERVICE_UNAVAILABLE
    return caught.value.message


def test_every_service_works_by_tls(services):
    with services.client() as client:
        photos = client.create_collection("photos")
        photos.add_many(NewImage(f"{seed}.png", picture(seed)) for seed in range(6))
        assert photos.search(picture(3)).hits[0].id == "3.png"
        assert photos.teach("first", yes=["0.png", "1.png"], no=["2.png", "3.png"]).yes_count == 2
        assert all(service.ready for service in client.status().services)


def test_a_certificate_may_name_the_targets_host_instead(services, authority):
    reply = prepare(services.target("extractor"), internal_ca=authority / "ca.crt")
    assert reply == PrepareResponse()


@pytest.mark.parametrize("name", ["extractor", "learner-0-of-1", "retriever-0-of-1"])
def test_plain_text_is_refused(services, name):
    assert "give the orchestrator LOOKALIKE_INTERNAL_CA" in refusal(services.target(name))


def test_another_authority_is_refused(services, tmp_path):
    stranger = write_certificates(tmp_path, NAME) / "ca.crt"
    assert "does not vouch for" in refusal(services.target("extractor"), internal_ca=stranger)


def test_another_name_is_refused(services, authority):
    assert "another name" in refusal(
        services.target("learner-0-of-1"), internal_ca=authority / "ca.crt"
    )


def test_tls_never_falls_back_to_plain_text(services, authority):
    plain = services["extractor"][0].health_address
    assert "answers in plain text" in refusal(plain, internal_ca=authority / "ca.crt")


def test_an_authority_that_is_no_certificate_stops_the_start(authority):
    with pytest.raises(StartError, match="no PEM certificate"):
        prepare("127.0.0.1:0", internal_ca=authority / "tls.key")
