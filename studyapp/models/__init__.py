from studyapp.models.accounts import Account, Role
from studyapp.models.concepts import Concept, ConceptSet, Curation, Embeddings, Patch
from studyapp.models.invitations import Invitation
from studyapp.models.players import Participant, Payee, Stage, Trial, Withdrawal
from studyapp.models.questions import Question
from studyapp.models.single_use_links import LinkState, SingleUseLink
from studyapp.models.studies import Amendment, Event, FrozenDesign, State, Study

__all__ = [
    "Account",
    "Amendment",
    "Concept",
    "ConceptSet",
    "Curation",
    "Embeddings",
    "Event",
    "FrozenDesign",
    "Invitation",
    "LinkState",
    "Participant",
    "Patch",
    "Payee",
    "Question",
    "Role",
    "SingleUseLink",
    "Stage",
    "State",
    "Study",
    "Trial",
    "Withdrawal",
]
