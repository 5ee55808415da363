from django.contrib.auth.views import LogoutView
from django.urls import include, path, re_path

from studyapp.middleware import error_pages
from studyapp.views import (
    accounts,
    all_screens,
    concepts,
    design,
    entry,
    joining,
    members,
    operations,
    play,
    players,
    preview,
    results,
    single_use_links,
    studies,
    withdrawing,
)

handler400 = error_pages.bad_request
handler403 = error_pages.forbidden
handler404 = error_pages.not_found
handler500 = error_pages.server_error

study_patterns = [
    path("", studies.overview, name="study"),
    path("live/", studies.live, name="live"),
    path("qr.svg", studies.qr_code, name="qr"),
    path("members/", members.members, name="members"),
    path("do/<slug:action>/", studies.act, name="act"),
    path("design/", design.edit, name="design"),
    path("audit/", design.audit, name="audit"),
    path("recruiting/", design.recruiting, name="recruiting"),
    path("links/", single_use_links.change, name="links"),
    path("links.csv", single_use_links.download, name="links_file"),
    path("preregistration.md", design.preregistration, name="preregistration"),
    path("design.toml", design.design_file, name="design_file"),
    path("screens/", all_screens.all_screens, name="screens"),
    path("players/", players.players, name="players"),
    path("payments.csv", players.payments, name="payments"),
    path("preview/", preview.consent, name="preview"),
    path("preview/<int:turn>/<int:place>/<int:hundredths>/", preview.game, name="preview_game"),
    path(
        "preview/<int:turn>/<int:place>/<int:hundredths>/<slug:action>/",
        preview.act,
        name="preview_act",
    ),
]
urlpatterns = [
    path("p/<slug:token>/answer/", play.answer, name="answer"),
    path("p/<slug:token>/", play.game, name="game"),
    path("p/<slug:token>/about/", play.about, name="about"),
    path("p/<slug:token>/begin/", play.begin, name="begin"),
    path("p/<slug:token>/after/", play.after, name="after"),
    path("p/<slug:token>/withdraw/", withdrawing.by_link, name="leave"),
    path("s/<slug:slug>/", entry.consent, name="consent"),
    path("s/<slug:slug>/declined/", entry.declined, name="declined"),
    path("s/<slug:slug>/withdraw/", withdrawing.by_code, name="withdraw"),
    re_path(r"^tiles/(?P<name>[0-9a-f]{32})\.jpg\Z", operations.tile, name="tile"),
    path("health/", operations.health, name="health"),
    path("", studies.studies, name="studies"),
    path("new-study/", design.new, name="new_study"),
    path("new-study/from-file/", design.from_file, name="from_file"),
    path("studies/<slug:slug>/", include(study_patterns)),
    path("results/<slug:slug>/", results.results, name="results"),
    path("results/<slug:slug>/<str:name>", results.download, name="download"),
    path("analyse/", results.upload, name="analyse"),
    path("planner/", results.planner, name="planner"),
    path("concepts/", concepts.library, name="concepts"),
    path("concepts/<int:key>/", concepts.sheet, name="sheet"),
    path("people/", accounts.people, name="people"),
    path("password/", accounts.ChangePassword.as_view(), name="password"),
    path("join/<slug:token>/", joining.join, name="join"),
    path("login/", accounts.SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
]
