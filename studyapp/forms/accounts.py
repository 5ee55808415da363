"""Signing in, joining, and managing people."""

from typing import Any

from django import forms
from django.contrib.auth import forms as auth
from django.contrib.auth.password_validation import validate_password

from studyapp.forms.base import Plain
from studyapp.models import Account, Role
from studyapp.services.accounts import save_with_password

PASSWORD_HELP = "At least 10 characters, and not a common one."


class SignInForm(Plain, auth.AuthenticationForm):
    pass


class PasswordForm(Plain, auth.PasswordChangeForm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["new_password1"].help_text = PASSWORD_HELP

    def save(self, commit: bool = True) -> Any:
        save_with_password(self.user, self.cleaned_data["new_password1"])
        return self.user


class JoinForm(Plain, forms.Form):
    username = auth.UsernameField(max_length=60)
    password = forms.CharField(
        help_text=PASSWORD_HELP,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        validators=[validate_password],
    )
    repeat = forms.CharField(
        label="Repeat the password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )

    def __init__(self, account: Account | None, *args: Any) -> None:
        super().__init__(*args, initial={"username": account and account.username})
        self.fields["username"].disabled = account is not None

    def clean(self) -> None:
        data = self.cleaned_data
        if not self.errors and data["password"] != data["repeat"]:
            self.add_error("repeat", "The two passwords differ.")


class InviteForm(Plain, forms.Form):
    role = forms.ChoiceField(label="Invite as", choices=Role.choices, initial=Role.RESEARCHER)


class MemberInviteForm(InviteForm):
    role = forms.ChoiceField(label="Invite as", choices=Role.choices[:2], initial=Role.ANALYST)


class AccountForm(forms.Form):
    """One of the buttons beside a person."""

    account = forms.ModelChoiceField(Account.objects.all())
    role = forms.ChoiceField(choices=Role.choices, required=False)
