import pytest

PROD = ("--env", "prod")


@pytest.fixture
def repository(project):
    prod = "{bronze: prod/bronze, metadata: prod/metadata, config: deployed}"
    project.write("grifo.yml", f"environments:\n  dev: {{}}\n  prod: {prod}\n")
    project.write("data/a.csv", "id\n1\n")
    project.declare()
    project.commit()
    return project


def drift(project, expect=1):
    return [
        row["difference"] for row in project.grifo("deploy", "--check", *PROD, "--format", "json", expect=expect).rows
    ]


def test_check_fails_on_any_difference_from_git(repository):
    assert drift(repository) == ["in git, and not deployed"]
    repository.grifo("deploy", *PROD)
    assert drift(repository, expect=0) == []
    repository.declare(freshness="1d")
    assert drift(repository) == ["edited, and not committed"]
    assert "not committed" in repository.grifo("deploy", *PROD, expect=2).err
    repository.commit()
    assert drift(repository) == ["differs from git"]


def test_a_run_uses_what_was_deployed_and_a_rollback_is_a_deploy(repository):
    assert "Nothing is deployed" in repository.grifo("ingest", *PROD, expect=2).err
    good = repository.git("rev-parse", "HEAD")
    repository.declare(post_ingestion_tasks={"volume_check": {"min_rows": 5}})
    strict = repository.commit()
    repository.grifo("deploy", *PROD)
    repository.declare()
    repository.ingest(*PROD, expect=3)
    repository.grifo("deploy", *PROD, "--commit", good)
    repository.grifo("deploy", *PROD, "--commit", good)
    repository.grifo("quarantine", "recheck", *PROD)
    used = """
        select commit_hash from control.pipeline_log
        join catalog.config_files using (config_version, config_file, commit_hash) order by started_at
    """
    rows = repository.grifo("sql", used, *PROD, "--format", "json").rows
    assert [row["commit_hash"] for row in rows] == [strict, good]


def test_invalid_yaml_is_not_deployed(repository):
    repository.declare(freshness="soon")
    repository.commit()
    assert "freshness" in repository.grifo("deploy", *PROD, expect=2).err
    assert not list(repository.root.glob("prod/**/*.json"))


def test_without_git_the_check_does_not_speak_for_git(project):
    project.declare()
    assert "in the folder, and not deployed" in project.grifo("deploy", "--check", expect=1).out
    project.grifo("deploy")
    assert "matches the folder" in project.grifo("deploy", "--check").err
